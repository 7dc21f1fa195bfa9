//! Leaves a frame of the JVM's generated code, and says what it stands for.

use std::rc::Rc;

use prof_unwind::{Caller, CodeAddress, GeneratedFrame, Stuck, abi};

use super::code_cache::{Blob, CodeCache, Kind, Stub};
use super::machine::{Event, Machine};
use super::methods::{Call, Doubt, Methods};
use super::nmethod::Nmethod;
use super::process::Process;
use super::processor::{self, BYTECODE_POINTER, THROWING_ADDRESS};

const WORD: u64 = 8;
/// Words below the frame pointer of an interpreted frame.
const SENDER_SLOT: u64 = 1;
const METHOD_SLOT: u64 = 3;
/// Between the frames of a virtual thread and those of its carrier: its arguments, and the frame that enters it.
const MOST_ENTRY_WORDS: u64 = 256;
const CARRIER: &str = "jdk.internal.vm.Continuation.run";

#[derive(Clone)]
pub(super) enum Shown {
    Interpreted(Call),
    /// The compiled method, and those that are inlined into it.
    Compiled(Rc<[Call]>),
    Stub(Rc<str>),
    /// It is on the way from one method to another, and its time is the caller's.
    Nothing,
    Unknown,
}

pub(super) struct Walker {
    pub process: Process,
    pub code: CodeCache,
    methods: Methods,
    /// Where Java returns to the stub through which the JVM calls it.
    call_stub_return: u64,
    call_stub: Rc<str>,
}

/// The state of a caller.
#[derive(Clone, Copy)]
struct Sender {
    address: u64,
    stack_pointer: u64,
    frame_pointer: Option<u64>,
}

/// What an address is, as one to return to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Target {
    /// The interpreter or the call stub, which find their frames by the frame pointer.
    Framed,
    /// Code that calls Java from exactly there.
    Exact,
    /// Other generated code, which may call a stub.
    Generated,
    None,
}

impl Walker {
    pub(super) fn new(process: Process, call_stub_return: u64) -> Option<Self> {
        let (code, methods) = (CodeCache::read(&process)?, Methods::default());
        Some(Self { process, code, methods, call_stub_return, call_stub: "call_stub".into() })
    }

    pub(super) fn step(&mut self, frame: &mut GeneratedFrame<'_, '_>) -> (Shown, Result<Caller, Stuck>) {
        let (address, machine) = (frame.address, Machine::new(frame.address, frame.registers, frame.stack));
        let Some(blob) = self.code.blob_at(address.inside(), &self.process) else {
            return (Shown::Unknown, Err(Stuck::NoRule));
        };
        blob.note_running(&self.process);
        let mut follows_gap = false;
        let (shown, sender) = match &blob.kind {
            _ if address == CodeAddress::Return(self.call_stub_return) => {
                (Shown::Stub(self.call_stub.clone()), by_frame_pointer(&machine))
            }
            Kind::Interpreter if matches!(address, CodeAddress::Return(_)) => self.interpreted(&machine, None),
            Kind::Interpreter => self.interpreted_leaf(address.next(), &blob, &machine),
            Kind::Compiled(nmethod) => self.compiled(address, &blob, nmethod, &machine),
            Kind::Stub(_, Stub::Continuations) if frame.callee.is_some_and(|callee| callee.is_generated()) => {
                follows_gap = true;
                (Shown::Nothing, self.carrier(&machine))
            }
            Kind::Stub(name, stub) => {
                let mut is_native = |address| (frame.locate)(address).is_some_and(|place| place.rules.is_some());
                (Shown::Stub(name.clone()), self.stub(address, &blob, *stub, &machine, &mut is_native))
            }
        };
        let replaces_callee = matches!(shown, Shown::Nothing);
        let shown = if replaces_callee || blob.was_there(&self.process) { shown } else { Shown::Unknown };
        let caller = sender.map(|Sender { address, stack_pointer, frame_pointer }| {
            // An adapter may be about to push arguments, for a caller that has no use for its stack pointer.
            let stack_pointer = Some(stack_pointer).max(machine.stack_pointer());
            let address = frame.registers.return_to(address, stack_pointer, frame_pointer);
            Caller { address, replaces_callee, follows_gap }
        });
        (shown, caller)
    }

    /// For a frame of which only the address is known.
    pub(super) fn shown_at(&mut self, address: CodeAddress) -> Shown {
        let blob = self.code.blob_at(address.inside(), &self.process).filter(|blob| blob.was_there(&self.process));
        match blob.as_ref().map(|blob| &blob.kind) {
            _ if address == CodeAddress::Return(self.call_stub_return) => Shown::Stub(self.call_stub.clone()),
            Some(Kind::Compiled(nmethod)) => self.calls(nmethod, address),
            Some(Kind::Stub(name, _)) => Shown::Stub(name.clone()),
            Some(Kind::Interpreter) | None => Shown::Unknown,
        }
    }

    /// A complete frame. A leaf has a newer bytecode pointer than its frame, unless it is about to call.
    fn interpreted(&mut self, machine: &Machine<'_>, newer: Option<u64>) -> (Shown, Result<Sender, Stuck>) {
        let Some(frame_pointer) = machine.frame_pointer() else { return (Shown::Unknown, Err(Stuck::NoRule)) };
        let slot = |words: u64| machine.word(frame_pointer.wrapping_sub(words * WORD));
        let saved = slot(processor::bytecode_slot(self.process.layout.version));
        let shown = match slot(METHOD_SLOT).map(|method| self.methods.at(method, &self.process)) {
            None | Some(Err(Doubt::Unproven)) => Shown::Unknown,
            Some(Ok(method)) if method.bytecode.is_empty() || saved.is_none_or(|at| method.bytecode.contains(&at)) => {
                let at = newer.filter(|at| method.bytecode.contains(at)).or(saved);
                let line = at.and_then(|at| method.line_at(at.wrapping_sub(method.bytecode.start) as u32));
                Shown::Interpreted(Call { method, line })
            }
            Some(_) => return (Shown::Unknown, Err(Stuck::NoRule)),
        };
        // An adapter moves the stack pointer of a compiled caller.
        let sender = by_frame_pointer(machine)
            .map(|sender| Sender { stack_pointer: slot(SENDER_SLOT).unwrap_or(sender.stack_pointer), ..sender });
        (shown, sender.and_then(|sender| self.calling_java(sender)))
    }

    fn interpreted_leaf(&mut self, at: u64, blob: &Blob, start: &Machine<'_>) -> (Shown, Result<Sender, Stuck>) {
        let (memory, mut has_left) = (self.process.memory.clone(), None);
        let framed = start.run(at, &blob.code, &*memory, |event, machine| {
            let sender = match event {
                Event::UseFrame => return Some(self.interpreted(machine, start.get(BYTECODE_POINTER))),
                // It has yet to look up the address to which its callee will return.
                Event::JumpThrough if processor::has_new_return_address(machine) => {
                    return Some(self.interpreted(machine, start.get(BYTECODE_POINTER)));
                }
                Event::EnterFrame => {
                    let (address, frame_pointer) = (machine.get(abi::RA)?, machine.frame_pointer());
                    let sender = Sender { address, stack_pointer: self.sender_stack_pointer(machine)?, frame_pointer };
                    return Some((Shown::Nothing, self.calling_java(sender)));
                }
                Event::Safepoint(_) => return None,
                Event::JumpTo(Some(address)) if self.target(address) != Target::None => {
                    let (stack_pointer, frame_pointer) = (machine.stack_pointer()?, machine.frame_pointer());
                    Ok(Sender { address, stack_pointer, frame_pointer })
                }
                Event::Return | Event::JumpTo(_) | Event::JumpThrough | Event::Leave => on_top(machine),
            };
            // Another path may still lead to a frame, and so to a name.
            if !matches!(has_left, Some(Ok(_))) {
                has_left = Some(sender.and_then(|sender| self.calling_java(sender)));
            }
            None
        });
        framed.or(has_left.map(|sender| (Shown::Nothing, sender))).unwrap_or((Shown::Unknown, Err(Stuck::NoRule)))
    }

    fn compiled(
        &mut self,
        mut address: CodeAddress,
        blob: &Blob,
        nmethod: &Nmethod,
        start: &Machine<'_>,
    ) -> (Shown, Result<Sender, Stuck>) {
        if matches!(address, CodeAddress::Return(at) if nmethod.deoptimisation_handlers.contains(&at)) {
            let original = start.stack_pointer().and_then(|top| start.word(top.wrapping_add(nmethod.original_pc)));
            match original.filter(|original| blob.code.contains(original)) {
                Some(original) => address = CodeAddress::Return(original),
                None => return (Shown::Unknown, Err(Stuck::NoRule)),
            }
        }
        let at = address.next();
        let is_complete = match address {
            CodeAddress::Return(_) if nmethod.is_wrapper || nmethod.has_scope_at(at) => true,
            // A call goes through a stub of the caller's on its way to the interpreter.
            CodeAddress::Instruction(_) if at >= nmethod.stubs => {
                return (Shown::Nothing, on_top(start).and_then(|sender| self.calling_java(sender)));
            }
            _ => nmethod.complete_at.borrow().contains(&at),
        };
        let shown = if blob.was_there(&self.process) { self.calls(nmethod, address) } else { Shown::Unknown };
        let by_size = by_frame_size(start, blob);
        if is_complete {
            return (shown, by_size.and_then(|sender| self.calling_java(sender)));
        }
        let memory = self.process.memory.clone();
        let found = start.run(at, &blob.code, &*memory, |event, machine| {
            let sender = match event {
                Event::Safepoint(at) if nmethod.has_scope_at(at) => by_frame_size(machine, blob),
                Event::Return | Event::Leave => on_top(machine),
                Event::JumpTo(_) | Event::JumpThrough if nmethod.is_wrapper => on_top(machine),
                _ => return None,
            };
            let sender = sender.and_then(|sender| self.calling_java(sender));
            if let (Ok(sender), Ok(by_size)) = (sender, by_size)
                && (sender.stack_pointer, sender.frame_pointer) == (by_size.stack_pointer, by_size.frame_pointer)
                && !machine.has_written(sender.stack_pointer.wrapping_sub(2 * WORD))
            {
                nmethod.complete_at.borrow_mut().insert(at);
            }
            (sender.err() != Some(Stuck::NoRule)).then_some(sender)
        });
        // No code can be read after an exit.
        let at_exit = || by_size.ok().filter(|_| self.process.moment.is_last()).map(|sender| self.calling_java(sender));
        (shown, found.or_else(at_exit).unwrap_or(Err(Stuck::NoRule)))
    }

    fn stub(
        &mut self,
        address: CodeAddress,
        blob: &Blob,
        stub: Stub,
        start: &Machine<'_>,
        is_native: &mut dyn FnMut(CodeAddress) -> bool,
    ) -> Result<Sender, Stuck> {
        if stub == Stub::Dispatch {
            return self.calling_java(on_top(start)?);
        }
        if matches!(address, CodeAddress::Return(_)) && blob.frame_size > 0 && stub != Stub::Upcall {
            match by_frame_size(start, blob).and_then(|sender| self.calling_java(sender)) {
                Err(Stuck::NoRule) => {}
                found => return found,
            }
        }
        let memory = self.process.memory.clone();
        let found = start.run(address.next(), &blob.code, &*memory, |event, machine| {
            // A stub that passes an exception on has popped its return address.
            if let (Event::JumpTo(_) | Event::Leave, Some(address), Some(stack_pointer)) =
                (event, machine.get(THROWING_ADDRESS), machine.stack_pointer())
                && stub != Stub::Adapter
                && machine.word(stack_pointer.wrapping_sub(WORD)) == Some(address)
                && let Ok(sender) =
                    self.calling_java(Sender { address, stack_pointer, frame_pointer: machine.frame_pointer() })
            {
                return Some(Ok(sender));
            }
            let mut sender = match (event, on_top(machine)) {
                (Event::Safepoint(_) | Event::EnterFrame | Event::UseFrame, _) | (_, Err(Stuck::NoRule)) => {
                    return None;
                }
                (_, Err(why)) => return Some(Err(why)),
                (_, Ok(sender)) => sender,
            };
            let target = self.target(sender.address);
            if stub == Stub::Adapter
                && target == Target::Exact
                && matches!(event, Event::JumpTo(_) | Event::JumpThrough)
            {
                sender.stack_pointer = self.sender_stack_pointer(machine)?;
            }
            let is_caller = match target {
                Target::Framed | Target::Exact => true,
                Target::Generated => event == Event::Return,
                Target::None => event == Event::Return && is_native(CodeAddress::Return(sender.address)),
            };
            is_caller.then_some(Ok(sender))
        });
        found.unwrap_or(Err(Stuck::NoRule))
    }

    /// The callers of a virtual thread's topmost frames may be in the heap. Then comes the thread that carries it.
    fn carrier(&mut self, machine: &Machine<'_>) -> Result<Sender, Stuck> {
        let start = machine.stack_pointer().ok_or(Stuck::NoRule)?;
        for slot in (1..MOST_ENTRY_WORDS).map(|words| start.wrapping_add(words * WORD)) {
            let sender = below(machine, slot.wrapping_add(WORD))?;
            let Some(blob) = self.code.blob_at(sender.address, &self.process) else { continue };
            let method = match &blob.kind {
                Kind::Interpreter => (sender.frame_pointer.filter(|&frame_pointer| frame_pointer > slot))
                    .and_then(|frame_pointer| machine.word(frame_pointer.wrapping_sub(METHOD_SLOT * WORD)))
                    .and_then(|method| self.methods.at(method, &self.process).ok()),
                Kind::Compiled(nmethod) if nmethod.has_scope_at(sender.address) => nmethod
                    .calls(CodeAddress::Return(sender.address), &mut self.methods, &self.code, &self.process)
                    .and_then(|calls| Some(calls.last()?.method.clone())),
                _ => None,
            };
            if method.is_some_and(|method| method.name == CARRIER) {
                return Ok(sender);
            }
        }
        Err(Stuck::NoRule)
    }

    fn calls(&mut self, nmethod: &Nmethod, address: CodeAddress) -> Shown {
        nmethod.calls(address, &mut self.methods, &self.code, &self.process).map_or(Shown::Unknown, Shown::Compiled)
    }

    fn sender_stack_pointer(&self, machine: &Machine<'_>) -> Option<u64> {
        machine.get(processor::sender_register(self.process.layout.version))
    }

    /// Few addresses call Java, so a wrong step hardly ever leads to one.
    fn calling_java(&mut self, sender: Sender) -> Result<Sender, Stuck> {
        matches!(self.target(sender.address), Target::Framed | Target::Exact).then_some(sender).ok_or(Stuck::NoRule)
    }

    fn target(&mut self, address: u64) -> Target {
        match self.code.blob_at(address.wrapping_sub(1), &self.process).as_ref().map(|blob| &blob.kind) {
            _ if address == self.call_stub_return => Target::Framed,
            Some(Kind::Interpreter) => Target::Framed,
            Some(Kind::Compiled(it))
                if it.is_wrapper || it.has_scope_at(address) || it.deoptimisation_handlers.contains(&address) =>
            {
                Target::Exact
            }
            Some(Kind::Stub(_, Stub::Continuations | Stub::Upcall)) => Target::Exact,
            Some(_) => Target::Generated,
            None => Target::None,
        }
    }
}

/// For code that has nothing on the stack.
fn on_top(machine: &Machine<'_>) -> Result<Sender, Stuck> {
    let (address, stack_pointer) = processor::after_return(machine)?;
    Ok(Sender { address, stack_pointer, frame_pointer: machine.frame_pointer() })
}

fn by_frame_size(machine: &Machine<'_>, blob: &Blob) -> Result<Sender, Stuck> {
    below(machine, machine.stack_pointer().ok_or(Stuck::NoRule)?.wrapping_add(blob.frame_size))
}

fn by_frame_pointer(machine: &Machine<'_>) -> Result<Sender, Stuck> {
    below(machine, machine.frame_pointer().ok_or(Stuck::NoRule)?.wrapping_add(2 * WORD))
}

/// Every frame begins with the return address and what the caller had in the frame pointer's register.
fn below(machine: &Machine<'_>, stack_pointer: u64) -> Result<Sender, Stuck> {
    let address = machine.word(stack_pointer.wrapping_sub(WORD)).ok_or(Stuck::OutsideDump)?;
    Ok(Sender { address, stack_pointer, frame_pointer: machine.word(stack_pointer.wrapping_sub(2 * WORD)) })
}
