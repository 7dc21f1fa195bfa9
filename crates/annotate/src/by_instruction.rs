//! A function's instructions, each after the source line that it comes from.

use std::collections::BTreeMap;
use std::ops::Range;

use prof_symbols::{Binary, BinaryNames, ElfAddress, Name};

use crate::build::Build;
use crate::disassemble::{Instruction, disassemble};
use crate::listing::{file_name, stretches};
use crate::sites::Site;
use crate::{Error, Lister, Row, RowKind, Weights};

const CONTEXT: usize = 6;
/// A function of no more instructions is shown whole.
const SHORT: usize = 60;
const LARGEST_FUNCTION: u64 = 4 << 20;

/// Sites by address.
type Sites<'s, 'a> = Vec<(u64, &'s Site<'a>)>;

impl<'a> Lister<'a> {
    /// The function can be several pieces of code: one for each instance, each cold part and each caller that inlines it.
    pub(crate) fn by_instruction(&mut self, sites: &[Site<'a>], code: &Binary, build: &mut Build) -> Result<(), Error> {
        let nowhere = || Error::NoAddresses { function: self.function.to_owned() };
        let (names, module) = build.names.as_mut().zip(self.profile[sites[0].frame].module).ok_or_else(nowhere)?;
        let path = &self.profile[self.profile[module].path];
        let mut pieces: BTreeMap<(u64, u64), Sites<'_, 'a>> = BTreeMap::new();
        for site in sites {
            let address = self.profile[site.frame].address.ok_or_else(nowhere)?;
            if let Some(piece) = names.function_around(ElfAddress(address)) {
                pieces.entry((piece.start, piece.end)).or_default().push((address, site));
            }
        }
        let weigh = |sites: &Sites<'_, 'a>| sites.iter().map(|(_, site)| site.weights.total).sum::<f64>();
        let mut pieces: Vec<_> = pieces.into_iter().map(|(piece, sites)| (piece, weigh(&sites), sites)).collect();
        pieces.sort_by(|a, b| b.1.total_cmp(&a.1));
        let least = self.least.min(pieces.first().ok_or_else(nowhere)?.1);

        for ((start, end), total, sites) in pieces.into_iter().take_while(|piece| piece.1 >= least) {
            let bytes = code.read(ElfAddress(start), (end - start).min(LARGEST_FUNCTION) as usize).unwrap_or_default();
            let instructions = disassemble(code.machine(), &bytes, start);
            let instructions = instructions.ok_or_else(|| Error::OtherProcessor { path: path.to_owned() })?;
            let host =
                names.lookup(ElfAddress(start)).into_iter().next().filter(|host| *host.function != *self.function);
            let host = host.map_or(String::new(), |host| format!(", in {}", host.function));
            let heading = Row::new(RowKind::Heading, &format!("{} at {start:#x}{host}", file_name(path)));
            self.annotation.rows.push(heading.weighing(Weights { own: 0.0, total }));
            self.add_piece(&instructions, start..end, &sites, names);
        }
        Ok(())
    }

    fn add_piece(
        &mut self,
        instructions: &[Instruction],
        piece: Range<u64>,
        sites: &Sites<'_, 'a>,
        names: &mut BinaryNames,
    ) {
        let mut sampled: BTreeMap<usize, Vec<&Site<'a>>> = BTreeMap::new();
        for &(address, site) in sites {
            // In a caller's frame the address lies inside the call.
            let index = instructions.partition_point(|instruction| instruction.address <= address).checked_sub(1);
            index.inspect(|&index| sampled.entry(index).or_default().push(site));
        }
        let count = instructions.len();
        let context = self.options.context.unwrap_or(if count <= SHORT { SHORT } else { CONTEXT });
        for (index, stretch) in stretches(sampled.keys().copied(), context, 0..count).into_iter().enumerate() {
            if index > 0 {
                self.annotation.rows.push(Row::new(RowKind::Skipped, ""));
            }
            let mut origin = Vec::new();
            for (index, instruction) in stretch.clone().zip(&instructions[stretch]) {
                let before = std::mem::replace(&mut origin, names.lookup(ElfAddress(instruction.address)));
                self.add_origin(&origin, &before);
                let sites = sampled.get(&index).map_or(&[][..], Vec::as_slice);
                let outside = instruction.target.filter(|target| !piece.contains(target));
                let target = outside.and_then(|target| names.lookup(ElfAddress(target)).into_iter().next());
                let text = match target.as_ref().map(|name| &*name.function).or_else(|| heaviest_callee(sites)) {
                    Some(callee) => format!("{}  → {callee}", instruction.text),
                    None => instruction.text.clone(),
                };
                let row = Row::new(RowKind::Instruction, &text).at(format!("{:x}", instruction.address));
                self.annotation.rows.push(row.weighing(sites.iter().map(|site| site.weights).sum()));
            }
        }
    }

    /// Shows the function's own line and that of the innermost inlined call, where they differ from those before.
    fn add_origin(&mut self, origin: &[Name], before: &[Name]) {
        let ends = |names: &'_ [Name]| {
            let own = names.iter().position(|name| *name.function == *self.function).unwrap_or(0);
            [names.get(own).cloned(), names.get(own + 1..).and_then(<[Name]>::last).cloned()]
        };
        let (now, before) = (ends(origin), ends(before));
        let unchanged = now.iter().zip(&before).take_while(|(now, before)| now == before).count();
        // Coming back from inlined code, the function's line is shown again.
        let first = if unchanged == 1 && now[1].is_none() { 0 } else { unchanged };
        for (depth, name) in now.iter().enumerate().skip(first) {
            if let Some(Name { file: Some(file), line: Some(line), .. }) = name {
                let text =
                    format!("{}:{line}  {}", file_name(file), self.sources.line(file, *line as usize).trim_start());
                self.annotation.rows.push(Row::new(RowKind::Origin, text.trim_end()).nested(depth));
            }
        }
    }
}

/// Tells where an indirect call went, or that an instruction faulted.
fn heaviest_callee<'a>(sites: &[&Site<'a>]) -> Option<&'a str> {
    let callees = sites.iter().flat_map(|site| &site.callees);
    let own: f64 = sites.iter().map(|site| site.weights.own).sum();
    callees.max_by(|a, b| a.1.total_cmp(b.1)).filter(|callee| *callee.1 > own).map(|callee| *callee.0)
}
