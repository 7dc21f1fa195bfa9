// For a test: prints the start of a column of the table in `layout.rs`, and checks `constants.h`. Until 3.2, Ruby
// installs its inner headers as one file for its first JIT, which the test has included first.
#include "constants.h"

#define AT(type, field) __builtin_offsetof(type, field)
#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours)

SAME(0, AT(rb_execution_context_t, vm_stack));
SAME(RUBY_CONTEXT_STACK_WORDS, AT(rb_execution_context_t, vm_stack_size));
SAME(RUBY_CONTEXT_FRAME, AT(rb_execution_context_t, cfp));
SAME(RUBY_CONTEXT_THREAD, AT(rb_execution_context_t, thread_ptr));
SAME(0, AT(rb_control_frame_t, pc));
SAME(RUBY_FRAME_CODE, AT(rb_control_frame_t, iseq));
SAME(RUBY_FRAME_ENVIRONMENT, AT(rb_control_frame_t, ep));
SAME(RUBY_FLAG_FINISH, VM_FRAME_FLAG_FINISH);
SAME(RUBY_FLAG_NATIVE, VM_FRAME_FLAG_CFRAME);
SAME(RUBY_MAGIC_MASK, VM_FRAME_MAGIC_MASK);
SAME(RUBY_MAGIC_METHOD, VM_FRAME_MAGIC_METHOD);
SAME(RUBY_MAGIC_TOP, VM_FRAME_MAGIC_TOP);
SAME(RUBY_MAGIC_BUILTIN, VM_FRAME_MAGIC_CFUNC);
SAME(RUBY_MAGIC_DUMMY, VM_FRAME_MAGIC_DUMMY);
SAME(RUBY_TYPE_MASK, RUBY_T_MASK);
SAME(RUBY_CLASS, RUBY_T_CLASS);
SAME(RUBY_MODULE, RUBY_T_MODULE);
SAME(RUBY_STRING, RUBY_T_STRING);
SAME(RUBY_ARRAY, RUBY_T_ARRAY);
SAME(RUBY_INTERNAL, RUBY_T_IMEMO);
SAME(RUBY_INTERNAL_SHIFT, RUBY_FL_USHIFT);
SAME(RUBY_SPECIAL_VARIABLES, imemo_svar);
SAME(RUBY_METHOD, imemo_ment);
SAME(RUBY_CODE, imemo_iseq);
SAME(RUBY_STRING_IS_APART, RSTRING_NOEMBED);
SAME(RUBY_STRING_LENGTH, AT(struct RString, as.heap.len));
SAME(RUBY_STRING_TEXT, AT(struct RString, as.heap.ptr));
SAME(RUBY_ARRAY_IS_EMBEDDED, RARRAY_EMBED_FLAG);
SAME(RUBY_ARRAY_EMBEDDED, AT(struct RArray, as.ary));
SAME(RUBY_ARRAY_ELEMENTS, AT(struct RArray, as.heap.ptr));
SAME(RUBY_VARIABLES_METHOD, AT(struct vm_svar, cref_or_me));
SAME(RUBY_METHOD_DEFINITION, AT(rb_callable_method_entry_t, def));
SAME(RUBY_METHOD_OWNER, AT(rb_callable_method_entry_t, owner));
SAME(RUBY_DEFINITION_ID, AT(rb_method_definition_t, original_id));
SAME(RUBY_CODE_BODY, AT(rb_iseq_t, body));
SAME(RUBY_BODY_SIZE, AT(struct rb_iseq_constant_body, iseq_size));
SAME(RUBY_BODY_INSTRUCTIONS, AT(struct rb_iseq_constant_body, iseq_encoded));
SAME(RUBY_BODY_PATH, AT(struct rb_iseq_constant_body, location.pathobj));
SAME(RUBY_BODY_LABEL, AT(struct rb_iseq_constant_body, location.label));
SAME(RUBY_BODY_FIRST_LINE, AT(struct rb_iseq_constant_body, location.first_lineno));
SAME(RUBY_LINES_COUNT, AT(struct iseq_insn_info, size));
SAME(RUBY_LINES_INDEX, AT(struct iseq_insn_info, succ_index_table));
SAME(RUBY_LINE_SIZE, sizeof(struct iseq_insn_info_entry));

int main(void) {
    printf("%zu %zu %zu %d", AT(rb_thread_t, ec), sizeof(rb_control_frame_t),
           AT(struct rb_iseq_constant_body, insns_info), tLAST_OP_ID);
}
