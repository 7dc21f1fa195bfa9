//! What our BPF programs say about a thread and the scheduler. `source/bpf/programs/report.h` writes this format.

use super::parse::Cursor;
use super::{BriefWaits, Descriptor, Facts, Occupant, Record, Sample, Scheduling, Stamp, Switch, Task, words};

/// The words of `struct pt_regs` that a snapshot has room for.
const REGISTERS: usize = 34;
/// Where each register of perf's order lies among them.
#[cfg(target_arch = "x86_64")]
const PERF_ORDER: [usize; 17] = [10, 5, 11, 12, 13, 14, 4, 19, 16, 9, 8, 7, 6, 3, 2, 1, 0];
#[cfg(target_arch = "aarch64")]
const PERF_ORDER: [usize; 33] = {
    let (mut order, mut index) = ([0; 33], 0);
    while index < order.len() {
        (order[index], index) = (index, index + 1);
    }
    order
};

/// The bits of perf's mask for the stack pointer and the program counter.
pub const SP_AND_PC: u64 = if cfg!(target_arch = "x86_64") { 0b11 << 7 } else { 0b11 << 31 };

/// Gives `None` if it is damaged. `room` takes the registers, in perf's order.
pub fn parse_report<'a>(bytes: &'a [u8], room: &'a mut Vec<u8>) -> Option<(Stamp, Record<&'a [u8]>)> {
    let mut body = Cursor(bytes);
    let (subject, task, count) = (body.u32()?, body.task()?, body.u32()?);
    let (stamp, waited, queued) = (Stamp { time: body.u64()?, task, ..Stamp::default() }, body.u64()?, body.u64()?);
    let switch = match subject {
        0 => Switch::In,
        1 => Switch::Blocked,
        2 => Switch::Preempted,
        3 => Switch::Woken,
        4 | 5 => Switch::Brief(BriefWaits { were_preempted: subject == 5, count, waited, queued }),
        10 => return Some((stamp, stackless(Scheduling::Descriptor, body.take(Descriptor::HEAD + u64::from(count))?))),
        11 => return Some((stamp, stackless(Scheduling::Occupancy, body.take(Occupant::HISTORY)?))),
        _ => return Some((stamp, Record::Sample(snapshot(subject, body, room)?))),
    };
    Some((stamp, Record::Switch(switch)))
}

fn stackless(scheduling: Scheduling, raw: &[u8]) -> Record<&[u8]> {
    let facts = Facts { at_switch: true, scheduling: Some(scheduling), ..Facts::default() };
    Record::Sample(Sample { facts, kernel_chain: &[], user_chain: &[], registers: &[], stack: &[], copy: &[], raw })
}

fn snapshot<'a>(subject: u32, mut body: Cursor<'a>, room: &'a mut Vec<u8>) -> Option<Sample<&'a [u8]>> {
    let (waiter, switches, exit_word): (Task, _, _) = (body.task()?, body.u64()?, body.u64()?);
    let (kernel, user, dump, [has_registers, dump_is_full]) = (body.u16()?, body.u16()?, body.u16()?, body.array()?);
    let raw = body.take(8 * REGISTERS as u64)?;
    let word = |index: usize| words(raw).nth(index).unwrap_or(0);
    room.clear();
    room.extend(PERF_ORDER.iter().filter(|_| has_registers != 0).flat_map(|&index| word(index).to_ne_bytes()));
    let is_32_bit = if cfg!(target_arch = "x86_64") { word(17) as u16 == 0x23 } else { word(33) & 0x10 != 0 };
    let scheduling = match subject {
        6 => Scheduling::SwitchOut,
        7 => Scheduling::Wakeup(waiter),
        8 | 9 => Scheduling::OffCpu { is_runnable: subject == 9, switches, exit_word },
        _ => return None,
    };
    Some(Sample {
        facts: Facts {
            is_32_bit: is_32_bit && has_registers != 0,
            dump_is_full: dump_is_full != 0,
            at_switch: true,
            scheduling: Some(scheduling),
            ..Facts::default()
        },
        kernel_chain: body.take(kernel.into())?,
        user_chain: body.take(user.into())?,
        stack: body.take(dump.into())?,
        registers: room,
        copy: &[],
        raw: &[],
    })
}
