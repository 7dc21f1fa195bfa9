//! Names the hexadecimal ELF addresses on stdin: `cargo run --example lookup BINARY`.

use std::error::Error;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::sync::Arc;

use prof_symbols::{Binary, BinaryNames, DebugSearch, ElfAddress, Name, open_regular};

fn main() -> Result<(), Box<dyn Error>> {
    let path = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: lookup BINARY < ADDRESSES")?);
    let binary = Arc::new(Binary::from_file(open_regular(&path)?)?);
    let search = DebugSearch::new(Vec::new(), "");
    let mut names = BinaryNames::open(binary, &path, None, &search);
    let mut out = BufWriter::new(io::stdout().lock());
    for line in io::stdin().lines() {
        let address = u64::from_str_radix(line?.trim().trim_start_matches("0x"), 16)?;
        writeln!(out, "{address:#x}")?;
        for Name { function, file, line, .. } in names.lookup(ElfAddress(address)) {
            writeln!(out, "\t{function}\t{}:{}", file.unwrap_or_default(), line.unwrap_or(0))?;
        }
    }
    if let Some(problem) = names.problem() {
        eprintln!("{problem:?}");
    }
    Ok(out.flush()?)
}
