// A function such as Cython makes: it computes, and then calls back into Python.
#include <Python.h>

static PyObject *kernel(PyObject *module, PyObject *arguments) {
    for (volatile int round = 0; round < 500000; round++) {}
    PyObject *result = PyObject_CallNoArgs(PyTuple_GET_ITEM(arguments, 0));
    __asm__ volatile("");
    return result;
}

static PyMethodDef methods[] = {{"kernel", kernel, METH_VARARGS}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "extension", 0, -1, methods};
PyObject *PyInit_extension(void) { return PyModule_Create(&definition); }
