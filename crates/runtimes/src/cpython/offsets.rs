//! Where each build of CPython keeps what prof reads. `offsets.c` works the same table out from the headers.

/// A minor version, and whether it is free-threaded.
pub(super) type Flavour = (u8, bool);

/// The columns of the table.
const FLAVOURS: [Flavour; 8] =
    [(9, false), (10, false), (11, false), (12, false), (13, false), (13, true), (14, false), (14, true)];

/// `P+40` stands for the offset that a binary publishes 40 bytes into its `_Py_DebugOffsets`.
const P: u32 = 1 << 31;

macro_rules! offsets {
    ($($(#[$doc:meta])* $name:ident: $row:expr,)*) => {
        /// A field that a build lacks has 0.
        #[derive(Clone, Copy)]
        pub(super) struct Offsets {
            $($(#[$doc])* pub $name: u64,)*
        }

        impl Offsets {
            /// `published` reads at a position of `_Py_DebugOffsets`.
            pub(super) fn of(flavour: Flavour, published: impl Fn(u32) -> Option<u32>) -> Option<Self> {
                let column = FLAVOURS.iter().position(|&known| known == flavour)?;
                let offset = |row: [u32; FLAVOURS.len()]| row[column].checked_sub(P).map_or(Some(row[column]), &published);
                Some(Self { $($name: offset($row)?.into(),)* })
            }
        }

        #[cfg(test)]
        const ROWS: &[(&str, [u32; FLAVOURS.len()])] = &[$((stringify!($name), $row),)*];
    };
}

offsets! {
    //                      3.9   3.10   3.11   3.12   3.13  3.13t   3.14  3.14t
    /// The runtime's youngest interpreter.
    interpreters:        [   32,    32,    40,    40,  P+40,  P+40,  P+40,  P+40],
    interpreter_next:    [    0,     0,     0,     0,  P+64,  P+64,  P+64,  P+64],
    interpreter_threads: [    8,     8,    16,    72,  P+72,  P+72,  P+72,  P+72],
    interpreter_modules: [  856,   856,   888,   944,  P+88,  P+88,  P+96,  P+96],
    thread_next:         [    8,     8,     8,     8, P+168, P+168, P+192, P+192],
    /// Its `pthread_self`.
    thread_id:           [  176,   176,   152,   136, P+192, P+192, P+216, P+216],
    /// Its innermost frame or, where there are C frames, the innermost of those.
    thread_frame:        [   24,    24,    56,    56, P+184, P+184, P+208, P+208],
    /// The free part of its stack of frames, whose end is the next field.
    thread_free:         [    0,     0,   304,   240,     0,     0,     0,     0],
    /// The head of its list of asyncio's tasks.
    thread_tasks:        [    0,     0,     0,     0,     0,     0,   880,   880],
    c_frame_current:     [    0,     0,     8,     0,     0,     0,     0,     0],
    c_frame_previous:    [    0,     0,    16,     8,     0,     0,     0,     0],
    frame_previous:      [   24,    24,    48,     8, P+232, P+232, P+256, P+256],
    frame_code:          [   32,    32,    32,     0, P+240, P+240, P+264, P+264],
    /// An address, or until 3.11 an index.
    frame_instruction:   [  104,    96,    56,    56, P+248, P+248, P+272, P+272],
    frame_owner:         [    0,     0,    69,    70, P+264, P+264, P+288, P+288],
    frame_locals:        [  360,   352,    72,    72, P+256, P+256, P+280, P+280],
    /// Its values, or until 3.11 a pointer to them.
    frame_values:        [   64,    64,    72,    72, P+256, P+256, P+280, P+280],
    /// Where they end while it is suspended: in 3.9 and 3.14 an address, and otherwise their number.
    frame_top:           [   72,    80,    64,    64,    64,    64, P+296, P+296],
    /// Which of its code's copies it runs.
    frame_copy:          [    0,     0,     0,     0,     0,     0, P+304, P+304],
    code_file:           [  104,   104,   112,   112, P+280, P+280, P+320, P+320],
    /// Qualified from 3.11.
    code_name:           [  112,   112,   128,   128, P+296, P+296, P+336, P+336],
    code_lines:          [  120,   120,   136,   136, P+304, P+304, P+344, P+344],
    code_first_line:     [   40,    40,    72,    68, P+312, P+312, P+352, P+352],
    code_instructions:   [    0,     0,   184,   192, P+344, P+344, P+384, P+384],
    /// Threads that run at once each have their own instructions.
    code_copies:         [    0,     0,     0,     0,     0,     0, P+392, P+392],
    /// Its frame, or until 3.11 a pointer to that.
    generator_frame:     [   16,    16,    80,    72,    72,    88, P+680, P+680],
    generator_state:     [    0,     0,    75,    67,    67,    83, P+688, P+688],
    /// Of any object. Its type is the last word.
    header_size:         [   16,    16,    16,    16,    16,    32,    16,    32],
    /// An ASCII string's characters follow this.
    ascii_size:          [   48,    48,    48,    40, P+560, P+560, P+640, P+640],
    /// Those of other strings start so much later.
    non_ascii_extra:     [   24,    24,    24,    16,    16,    16,    16,    16],
    /// Where a string's state has the width of its characters.
    string_kind_bit:     [    2,     2,     2,     2,     2,     2,     2,     8],
    /// The names of the attributes that a class's instances share.
    type_keys:           [  864,   872,   872,   880,   880,   896,   880,   896],
    /// How far before an instance its dictionary is.
    managed_dict:        [    0,     0,    24,    24,    24,     8,    24,     8],
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::process::Command;

    use super::*;
    use crate::skip;

    #[test]
    fn the_offsets_are_those_of_each_builds_headers() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("offsets.c"), include_str!("offsets.c")).unwrap();
        for (column, (minor, is_free_threaded)) in FLAVOURS.into_iter().enumerate() {
            let python = format!("python3.{minor}{}", if is_free_threaded { "t" } else { "" });
            let headers = format!("{python} -c 'import sysconfig; print(sysconfig.get_path(\"include\"))'");
            if !skip::have_package(&format!("{python}-dev"), &format!("test -e \"$({headers})/Python.h\"")) {
                continue;
            }
            let script = format!("cc -DNDEBUG -I\"$({headers})\" offsets.c && ./a.out");
            let output = Command::new("sh").args(["-c", &script]).current_dir(&folder).output().unwrap();
            let printed = String::from_utf8_lossy(&output.stdout);
            let printed: BTreeSet<_> = printed.lines().filter(|line| !line.ends_with(" 0")).map(String::from).collect();
            let cells = ROWS.iter().map(|(name, row)| (name, row[column])).filter(|&(_, cell)| cell != 0);
            let expected = cells.map(|(name, cell)| format!("{name} {}{}", if cell < P { "" } else { "P+" }, cell % P));
            assert_eq!(printed, BTreeSet::from_iter(expected), "{python}: {}", String::from_utf8_lossy(&output.stderr));
        }
    }
}
