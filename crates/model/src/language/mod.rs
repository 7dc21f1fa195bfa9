//! The table of languages. Every view, export and page takes what it knows of a language from here.
//!
//! To add one, give it a variant, a file with its [`Traits`], and a place at the end of [`Language::ALL`].

mod java;
mod javascript;
mod php;
mod python;
mod ruby;

/// A language whose functions prof names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Language {
    Python,
    Java,
    JavaScript,
    Php,
    Ruby,
}

/// A row of the table. Its patterns are regular expressions.
#[derive(Debug)]
pub struct Traits {
    /// It is also the path of the module that holds the language's functions.
    pub name: &'static str,
    /// Of its boxes, in degrees. Each view has its own saturation and lightness.
    pub hue: u16,
    /// With these, a frame is spelled `parse (service.py)`. Without, it is just the function's qualified name.
    pub extensions: &'static [&'static str],
    /// How the names begin that stand for a file where a source is in none.
    pub pseudo_files: &'static [&'static str],
    /// Patterns for the source files of the standard library, which are not a program's own code.
    pub library_files: &'static [&'static str],
    pub interpreter: Option<Interpreter>,
    pub chores: &'static [Chore],
}

/// Work that a runtime does for itself. It is told by its thread or, where the runtime has symbols, by a function.
#[derive(Debug)]
pub struct Chore {
    pub name: &'static str,
    pub threads: &'static str,
    pub functions: &'static str,
}

/// An interpreter whose own native frames stand between those of its language.
#[derive(Debug)]
pub struct Interpreter {
    /// How the names of its program and its library begin.
    pub file_names: &'static [&'static str],
    /// The functions that run the language's code.
    pub evaluators: &'static [&'static str],
    /// How the names begin of code that it generates for a function, so that a native stack has that name.
    pub trampolines: &'static [&'static str],
    /// Patterns for its functions that only pass a call on.
    pub machinery: &'static [&'static str],
    /// Patterns for those that look like machinery, and do work of their own.
    pub not_machinery: &'static [&'static str],
    /// The builds whose frames prof reads.
    pub supported: &'static str,
    /// What a build is whose frames it does not read.
    pub describe: fn(Unsupported) -> &'static str,
    /// How to get its frames without BPF, as the start of a sentence.
    pub without_bpf: Option<&'static str>,
}

impl Language {
    /// A recording knows a language by its position here.
    pub const ALL: &[Self] = &[Self::Python, Self::Java, Self::JavaScript, Self::Php, Self::Ruby];

    pub const fn traits(self) -> &'static Traits {
        match self {
            Self::Python => &python::TRAITS,
            Self::Java => &java::TRAITS,
            Self::JavaScript => &javascript::TRAITS,
            Self::Php => &php::TRAITS,
            Self::Ruby => &ruby::TRAITS,
        }
    }

    pub const fn name(self) -> &'static str {
        self.traits().name
    }

    /// What JSON and styles call it.
    pub fn key(self) -> String {
        self.name().to_lowercase()
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|language| language.name() == name)
    }

    /// The language whose frames are spelled with a source file such as this.
    pub fn of_script(path: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|language| {
            let Traits { extensions, pseudo_files, .. } = language.traits();
            extensions.iter().any(|end| path.ends_with(end)) || pseudo_files.iter().any(|start| path.starts_with(start))
        })
    }

    /// The name of a frame.
    pub fn spell(self, function: &str, path: &str) -> String {
        match self.traits().extensions {
            [] => function.to_owned(),
            _ => format!("{function} ({})", path.rsplit('/').next().unwrap_or(path)),
        }
    }

    /// Reads [that](Self::spell) back, and py-spy's `parse (app/service.py:12)`: the language and the file.
    pub(crate) fn of_spelling(name: &str) -> Option<(Self, &str)> {
        let (_, place) = name.strip_suffix(')')?.split_once(" (")?;
        let file = place.rsplit_once(':').filter(|(_, line)| line.parse::<u32>().is_ok()).map_or(place, |it| it.0);
        // A program can make up pseudo-files of its own.
        let is_bracketed = file.starts_with('<') && file.ends_with('>');
        let made_up = || Self::ALL.iter().copied().find(|it| is_bracketed && !it.traits().pseudo_files.is_empty());
        Some((Self::of_script(file).or_else(made_up)?, file))
    }
}

/// What a module has to do with a language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    /// It is no file: its frames are functions of the language.
    Interpreted(Language),
    /// It is the binary or the library that runs them.
    Interpreter(Language),
    /// The same, of a kind whose frames prof cannot read.
    UnreadInterpreter(Language, Unsupported),
}

impl Role {
    pub const fn language(self) -> Language {
        let (Self::Interpreted(language) | Self::Interpreter(language) | Self::UnreadInterpreter(language, _)) = self;
        language
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Unsupported {
    TooOld,
    TooNew,
    FreeThreaded,
    /// It is another implementation of the language.
    Implementation,
}

#[cfg(test)]
mod tests {
    use super::Language;

    #[test]
    fn each_language_is_known_again_by_its_name_and_its_spelling() {
        for (position, &language) in Language::ALL.iter().enumerate() {
            assert_eq!((language as usize, Language::named(language.name())), (position, Some(language)));
            for extension in language.traits().extensions {
                let name = language.spell("parse", &format!("/srv/app{extension}"));
                assert_eq!(Language::of_spelling(&name), Some((language, &*format!("app{extension}"))));
            }
        }
    }
}
