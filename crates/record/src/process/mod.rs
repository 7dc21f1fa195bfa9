//! What `/proc` and the cgroup file system say about a live process.

pub(crate) mod cgroup;
mod cgroup_names;
mod describer;
pub(crate) mod listing;
mod live;
mod quotas;
pub(crate) mod selection;
pub(crate) mod sockets;
mod status;
pub(crate) mod thread;

pub(crate) use cgroup_names::CgroupNames;
pub(crate) use describer::Describer;
pub(crate) use live::{Live, kernel_modules};
pub(crate) use quotas::Quotas;
pub(crate) use status::StatusFile;
