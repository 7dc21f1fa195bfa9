//! Typed handles to the rows of a profile's tables.

use std::num::NonZeroU32;

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(NonZeroU32);

        impl $name {
            /// The row's position in its table. Rows are numbered from 0, without holes.
            pub fn index(self) -> usize {
                self.0.get() as usize - 1
            }

            // Memory ends long before 2^32 rows do, and readers refuse input far below that.
            pub(crate) fn at(index: usize) -> Self {
                Self(NonZeroU32::MIN.saturating_add(index as u32))
            }
        }
    )*};
}

handles! {
    /// A string of a profile. Equal strings have equal handles.
    StrId;
    /// A [`Module`](crate::Module) of a profile.
    ModuleId;
    /// A [`Frame`](crate::Frame) of a profile.
    FrameId;
    /// A [`Stack`](crate::Stack) of a profile. A parent always has a lower index than its children.
    StackId;
    /// A [`Process`](crate::Process) of a profile.
    ProcessId;
    /// A [`Thread`](crate::Thread) of a profile.
    ThreadId;
    /// The [`Label`](crate::Label)s of a thread. Equal sets have equal handles.
    LabelsId;
    /// The [`Attributes`](crate::Attributes) of a sample. Equal ones have equal handles.
    AttributesId;
}
