// For a test: prints a column of the table in `layout.rs`, and checks `constants.h`, by PHP's headers.
#include <php.h>

#include <Zend/zend_generators.h>

#include "constants.h"

#define SAME(ours, theirs) _Static_assert((size_t)(ours) == (size_t)(theirs), #ours)

SAME(PHP_FRAME_INSTRUCTION, offsetof(zend_execute_data, opline));
SAME(PHP_FRAME_FUNCTION, offsetof(zend_execute_data, func));
SAME(PHP_FRAME_THIS, offsetof(zend_execute_data, This));
SAME(PHP_FRAME_CALL, offsetof(zend_execute_data, This.u1.type_info));
SAME(PHP_FRAME_CALLER, offsetof(zend_execute_data, prev_execute_data));
SAME(PHP_CALL_TOP, ZEND_CALL_TOP);
SAME(PHP_BUILTIN, ZEND_INTERNAL_FUNCTION);
SAME(PHP_USER_FUNCTION, ZEND_USER_FUNCTION);
SAME(PHP_EVAL_CODE, ZEND_EVAL_CODE);
SAME(PHP_FUNCTION_NAME, offsetof(zend_function, common.function_name));
SAME(PHP_FUNCTION_CLASS, offsetof(zend_function, common.scope));
SAME(PHP_CLASS_NAME, offsetof(zend_class_entry, name));
SAME(PHP_INSTRUCTION_SIZE, sizeof(zend_op));
SAME(PHP_INSTRUCTION_LINE, offsetof(zend_op, lineno));
SAME(PHP_TYPE_MASK, GC_TYPE_MASK);
SAME(PHP_STRING, IS_STRING);
SAME(PHP_STRING_LENGTH, offsetof(zend_string, len));
SAME(PHP_STRING_TEXT, offsetof(zend_string, val));
SAME(PHP_GENERATOR_FRAME, offsetof(zend_generator, execute_data));
SAME(PHP_GENERATOR_DELEGATE, offsetof(zend_generator, node.parent));
SAME(PHP_GENERATOR_PLACEHOLDER, offsetof(zend_generator, execute_fake));

int main(void) {
    printf("%d %zu %zu %zu %zu %zu", PHP_MINOR_VERSION, offsetof(zend_executor_globals, current_execute_data),
           offsetof(zend_op_array, last), offsetof(zend_op_array, opcodes), offsetof(zend_op_array, filename),
           offsetof(zend_op_array, line_start));
}
