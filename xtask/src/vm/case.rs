//! One run of prof in a guest: its steps, and the check of their output.

use anyhow::ensure;

const ROOT: u32 = 0;
/// The workloads run for two seconds at 99 Hz, and emulation spends much of that on their start.
const FEWEST_SAMPLES: u64 = 60;
const FEWEST_PERCENT_RIGHT: u64 = 97;
/// The names of the workloads' threads.
const WORKLOADS: [&str; 7] = ["framed", "frameless", "hardened", "own_stack", "python3.11", "java", "node"];

pub(super) struct Output {
    pub(super) status: i32,
    pub(super) text: String,
}

#[derive(Clone)]
pub(super) struct Case {
    pub(super) name: String,
    /// prof, or something that runs it.
    pub(super) program: &'static str,
    /// Its arguments. `␣` is a space inside one.
    pub(super) command: String,
    /// Debian's packages that it needs, besides what those depend on.
    pub(super) packages: &'static [&'static str],
    /// Files of the project that it needs in the guest's root folder.
    pub(super) files: &'static [&'static str],
    /// Steps of `init.c` that come first.
    pub(super) setup: &'static [&'static str],
    pub(super) user: u32,
    /// Capabilities on prof's file.
    pub(super) setcap: &'static str,
    /// Capabilities that prof inherits.
    pub(super) ambient: &'static str,
    pub(super) paranoid: i32,
    pub(super) hides_kernel: bool,
    /// `ulimit -l`, in bytes.
    pub(super) memlock: u64,
    /// What any user may lock for each CPU besides that.
    pub(super) mlock_kb: u32,
    pub(super) status: i32,
    /// Words that prof must print.
    pub(super) says: &'static str,
    /// What the workload's stacks must hold if they hold its last frame. `…` stands for anything.
    pub(super) stack: Option<&'static str>,
    /// The input and the flags of `prof fold`.
    pub(super) selection: &'static str,
}

pub(super) fn record(name: &str, arguments: &str, stack: &'static str) -> Case {
    Case { stack: Some(stack), ..prof(name, &format!("record {arguments}")) }
}

pub(super) fn prof(name: &str, command: &str) -> Case {
    Case {
        name: name.to_owned(),
        program: "/prof",
        command: command.to_owned(),
        packages: &[],
        files: &[],
        setup: &[],
        user: ROOT,
        setcap: "none",
        ambient: "none",
        paranoid: 2,
        hides_kernel: false,
        memlock: 8 << 20,
        mlock_kb: 516,
        status: 0,
        says: "",
        stack: None,
        selection: "prof.data",
    }
}

impl Case {
    pub(super) fn steps(&self) -> Vec<String> {
        let Self { user, memlock, program, command, .. } = self;
        let ambient = self.ambient.replace(' ', ",");
        let sysctl = |name: &str, value: i64| format!("write /proc/sys/kernel/{name} {value}");
        let mut steps = vec![
            sysctl("perf_event_paranoid", self.paranoid.into()),
            sysctl("perf_event_mlock_kb", self.mlock_kb.into()),
            sysctl("kptr_restrict", if self.hides_kernel { 2 } else { 0 }),
            format!("setcap /prof {}", self.setcap),
        ];
        steps.extend(self.setup.iter().map(|&step| step.to_owned()));
        steps.push(format!("run {user} {memlock} {ambient} {program} {command}"));
        steps.extend(self.stack.map(|_| format!("run {user} {memlock} none /prof fold {}", self.selection)));
        steps
    }

    /// Says what was found, given the output of each step.
    pub(super) fn check(&self, outputs: &[Output]) -> anyhow::Result<String> {
        ensure!(outputs.len() == self.steps().len(), "the guest stopped early");
        let main_step = outputs.len() - 1 - usize::from(self.stack.is_some());
        for (index, output) in outputs.iter().enumerate() {
            let expected = if index == main_step { self.status } else { 0 };
            ensure!(output.status == expected, "`{}` exited with {}", self.steps()[index], output.status);
        }
        let message = outputs[main_step].text.split_whitespace().collect::<Vec<_>>().join(" ");
        ensure!(message.contains(self.says), "prof did not say {:?}", self.says);
        match self.stack {
            Some(stack) => check_stacks(&outputs[main_step + 1].text, stack),
            None => Ok(format!("says {:?}", self.says)),
        }
    }
}

fn check_stacks(folded: &str, wanted: &str) -> anyhow::Result<String> {
    let last_frame = wanted.rsplit([';', '…']).next().unwrap_or(wanted);
    let (mut total, mut right) = (0, 0);
    for (stack, count) in folded.lines().filter_map(|line| line.rsplit_once(' ')) {
        if let Some((thread, frames)) = stack.split_once(';')
            && WORKLOADS.contains(&thread)
            && frames.split(';').any(|frame| frame.ends_with(last_frame))
        {
            let count: u64 = count.parse()?;
            total += count;
            if !frames.contains("[gap]")
                && wanted.split('…').try_fold(frames, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
            {
                right += count;
            }
        }
    }
    let found = format!("{right} of {total} samples under {last_frame} hold {wanted}");
    ensure!(total >= FEWEST_SAMPLES && 100 * right >= FEWEST_PERCENT_RIGHT * total, found);
    Ok(found)
}
