//! Every sample, in the layout of `perf script`.
