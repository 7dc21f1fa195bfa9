//! The programs and maps of a loaded object, as descriptors that outlive it.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::sync::{Mutex, PoisonError};

use aya::Ebpf;
use aya::maps::{Array, Map, MapData};
use aya::programs::{PerfEvent, Program, ProgramError, ProgramFd, RawTracePoint, UProbe};
use perf_event_open::count::Counter;

use super::hazard::Hazard;
use super::locked_memory::with_locked_memory;
use super::obstacle::{BpfObstacle, behind};

/// For each CPU, the `bpf-output` event through which a program writes.
pub(crate) struct BpfOutputs(Mutex<Array<MapData, i32>>);

impl BpfOutputs {
    pub(crate) fn take(object: &mut Ebpf, name: &str) -> Result<Self, BpfObstacle> {
        // aya's type for this map opens rings of its own. To the kernel it is an array of descriptors.
        let Map::PerfEventArray(outputs) = take_map(object, name)? else { return Err(lacks(name)) };
        Ok(Self(Mutex::new(Map::Array(outputs).try_into().map_err(behind)?)))
    }

    pub(crate) fn connect(&self, cpu: u32, output: &Counter) -> io::Result<()> {
        let mut outputs = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        outputs.set(cpu, output.file().as_raw_fd(), 0).map_err(io::Error::other)
    }
}

pub(super) fn load_for_perf_event(object: &mut Ebpf, name: &str) -> Result<ProgramFd, BpfObstacle> {
    Hazard::ReadInInterrupt.rule_out()?;
    let program = object.program_mut(name).ok_or_else(|| lacks(name))?;
    with_locked_memory(|| <&mut PerfEvent>::try_from(&mut *program)?.load())?;
    descriptor(program)
}

pub(super) fn load_for_tracepoint(object: &mut Ebpf, name: &str) -> Result<ProgramFd, BpfObstacle> {
    Hazard::ReadInInterrupt.rule_out()?;
    let program = object.program_mut(name).ok_or_else(|| lacks(name))?;
    with_locked_memory(|| <&mut RawTracePoint>::try_from(&mut *program)?.load())?;
    descriptor(program)
}

pub(crate) fn load_probe(object: &mut Ebpf, name: &str) -> Result<ProgramFd, BpfObstacle> {
    Hazard::OutputFromProbe.rule_out()?;
    let program = object.program_mut(name).ok_or_else(|| lacks(name))?;
    with_locked_memory(|| <&mut UProbe>::try_from(&mut *program)?.load())?;
    descriptor(program)
}

pub(super) fn program<'a, P>(object: &'a mut Ebpf, name: &str) -> Result<&'a mut P, BpfObstacle>
where
    &'a mut P: TryFrom<&'a mut Program, Error = ProgramError>,
{
    object.program_mut(name).ok_or_else(|| lacks(name))?.try_into().map_err(behind)
}

pub(crate) fn take_map(object: &mut Ebpf, name: &str) -> Result<Map, BpfObstacle> {
    object.take_map(name).ok_or_else(|| lacks(name))
}

fn descriptor(program: &Program) -> Result<ProgramFd, BpfObstacle> {
    program.fd().map_err(behind)?.try_clone().map_err(behind)
}

/// As a perf event takes it.
pub(crate) fn as_file(program: ProgramFd) -> Result<File, BpfObstacle> {
    Ok(program.as_fd().try_clone_to_owned().map_err(behind)?.into())
}

fn lacks(name: &str) -> BpfObstacle {
    BpfObstacle::Rejected { reason: format!("its object lacks {name}") }
}
