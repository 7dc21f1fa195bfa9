#define INLINE __attribute__((always_inline))
volatile int sink;

namespace store {
namespace {
inline INLINE void probe(int n) { sink = n; }
}

template <typename Key, int Ways> struct Cache {
    INLINE void touch(Key key) const { probe(key); }
    __attribute__((noinline)) int operator()(Key key, const char *) const {
        touch(key);
        [&]() INLINE { sink = key + 1; }();
        return sink;
    }
};

template <typename T> __attribute__((noinline)) T twice(T value) { return value + sink; }
}

int main(int argc, char **argv) {
    auto set = [&]() INLINE { sink = argc; };
    set();
    [&]() INLINE { sink = argc + 2; }();
    return store::Cache<long, 4>()(argc, *argv) + store::twice(argc);
}
