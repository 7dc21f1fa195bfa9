//! Keeps the memory of a long recording level.

/// glibc keeps what was freed, so one large debug file would otherwise count against a recorder for ever.
pub(crate) fn return_free_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes no pointer, and touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}
