//! Where a build keeps what prof reads of a goroutine.

use prof_symbols::{Binary, GoModule};

use super::reflection::Structure;

const LARGEST_GOROUTINE: u64 = 4096;

/// Offsets, under the runtime's own names. Those without a comment are in its `g`.
pub(super) struct Layout {
    pub size: usize,
    pub stack_hi: u64,
    pub sched_sp: u64,
    pub sched_pc: u64,
    pub sched_lr: u64,
    pub sched_g: u64,
    pub syscallsp: u64,
    pub syscallpc: u64,
    pub atomicstatus: u64,
    pub goid: u64,
    pub waitsince: u64,
    pub waitreason: u64,
    pub gopc: u64,
    pub startpc: u64,
    pub m: u64,
    pub waiting: u64,
    /// In an `m`, which is a thread.
    pub procid: u64,
    /// In a `sudog`, which is a place in a queue: the channel, or else the semaphore.
    pub c: u64,
    pub elem: u64,
}

impl Layout {
    pub(super) fn of(binary: &Binary, module: &GoModule) -> Option<Self> {
        let g = Structure::find(binary, module.types.clone(), 30, "stackguard0")?;
        let within = |outer: &str, field: &str| g.offset(outer)?.checked_add(g.inner(outer)?.offset(field)?);
        let sudog = g.target("waiting")?;
        Some(Self {
            size: (g.size <= LARGEST_GOROUTINE).then_some(g.size as usize)?,
            stack_hi: within("stack", "hi")?,
            sched_sp: within("sched", "sp")?,
            sched_pc: within("sched", "pc")?,
            sched_lr: within("sched", "lr")?,
            sched_g: within("sched", "g")?,
            syscallsp: g.offset("syscallsp")?,
            syscallpc: g.offset("syscallpc")?,
            atomicstatus: g.offset("atomicstatus")?,
            goid: g.offset("goid")?,
            waitsince: g.offset("waitsince")?,
            waitreason: g.offset("waitreason")?,
            gopc: g.offset("gopc")?,
            startpc: g.offset("startpc")?,
            m: g.offset("m")?,
            waiting: g.offset("waiting")?,
            procid: g.target("m")?.offset("procid")?,
            c: sudog.offset("c")?,
            elem: sudog.offset("elem")?,
        })
    }
}
