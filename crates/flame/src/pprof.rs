//! pprof's protobuf format.
