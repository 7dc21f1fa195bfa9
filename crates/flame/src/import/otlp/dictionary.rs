//! The tables of one message: its strings, its attributes and its stacks.

use std::borrow::Cow;

use foldhash::HashMap;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue};
use opentelemetry_proto::tonic::profiles::v1development as proto;
use prof_model::{FrameId, Language, ModuleId, ModuleKind, StackId, Symbol};

use super::DAMAGED;
use crate::import::Error;
use crate::import::modules::module_kind;
use crate::import::tables::Tables;
use crate::otlp::conventions;

/// One string can be referred to from a million rows.
const LONGEST: usize = 16 << 10;

pub(super) type Attribute<'a> = (&'a str, Cow<'a, str>);

pub(super) fn row<T>(table: &[T], index: i32) -> Result<&T, Error> {
    usize::try_from(index).ok().and_then(|index| table.get(index)).ok_or(DAMAGED)
}

fn shortened(text: &str) -> &str {
    &text[..text.floor_char_boundary(LONGEST)]
}

pub(super) struct Dictionary<'a> {
    tables: &'a proto::ProfilesDictionary,
    /// With numbers as text. A list or a map is empty.
    attributes: Vec<Attribute<'a>>,
}

impl<'a> Dictionary<'a> {
    pub(super) fn new(tables: &'a proto::ProfilesDictionary) -> Result<Self, Error> {
        let mut dictionary = Self { tables, attributes: Vec::new() };
        for row in &tables.attribute_table {
            let attribute = (dictionary.string(row.key_strindex)?, dictionary.text(row.value.as_ref())?);
            dictionary.attributes.push(attribute);
        }
        Ok(dictionary)
    }

    pub(super) fn string(&self, index: i32) -> Result<&'a str, Error> {
        row(&self.tables.string_table, index).map(|text| shortened(text))
    }

    fn text(&self, value: Option<&'a AnyValue>) -> Result<Cow<'a, str>, Error> {
        Ok(match value.and_then(|value| value.value.as_ref()) {
            Some(Value::StringValue(text)) => shortened(text).into(),
            Some(&Value::StringValueStrindex(index)) => self.string(index)?.into(),
            Some(Value::IntValue(number)) => number.to_string().into(),
            Some(Value::DoubleValue(number)) => number.to_string().into(),
            Some(Value::BoolValue(truth)) => truth.to_string().into(),
            _ => "".into(),
        })
    }

    pub(super) fn of_resource(&self, row: &'a KeyValue) -> Result<Attribute<'a>, Error> {
        let key = if row.key.is_empty() { self.string(row.key_strindex)? } else { shortened(&row.key) };
        Ok((key, self.text(row.value.as_ref())?))
    }

    pub(super) fn attribute(&self, index: i32) -> Result<&Attribute<'a>, Error> {
        row(&self.attributes, index)
    }

    pub(super) fn find(&self, indices: &[i32], wanted: &str) -> Option<&str> {
        indices.iter().flat_map(|&index| self.attribute(index)).find(|(key, _)| *key == wanted).map(|(_, text)| &**text)
    }

    pub(super) fn value_type(&self, kind: Option<proto::ValueType>) -> Result<(&'a str, &'a str), Error> {
        let kind = kind.unwrap_or_default();
        Ok((self.string(kind.type_strindex)?, self.string(kind.unit_strindex)?))
    }
}

/// The modules and frames of all messages so far, each once.
#[derive(Default)]
pub(super) struct Code {
    modules: HashMap<(String, Vec<u8>, ModuleKind), ModuleId>,
    frames: HashMap<(Option<ModuleId>, u64, Vec<Symbol>), FrameId>,
}

impl Code {
    /// By their indices in the dictionary.
    pub(super) fn stacks(
        &mut self,
        dictionary: &Dictionary,
        tables: &mut Tables,
    ) -> Result<Vec<Option<StackId>>, Error> {
        let mut frames = vec![None; dictionary.tables.location_table.len()];
        let mut known = Known::default();
        let mut stacks = Vec::new();
        for locations in &dictionary.tables.stack_table {
            let mut stack = None;
            for &index in locations.location_indices.iter().rev() {
                let location = row(&dictionary.tables.location_table, index)?;
                let frame = match frames[index as usize] {
                    Some(frame) => frame,
                    None => *frames[index as usize].insert(self.frame(dictionary, location, &mut known, tables)?),
                };
                stack = Some(tables.profile.stack(stack, frame));
            }
            stacks.push(stack);
        }
        Ok(stacks)
    }

    fn frame<'a>(
        &mut self,
        dictionary: &'a Dictionary,
        location: &proto::Location,
        known: &mut Known<'a>,
        tables: &mut Tables,
    ) -> Result<FrameId, Error> {
        let frame_type = dictionary.find(&location.attribute_indices, conventions::FRAME_TYPE).unwrap_or_default();
        let (module, language) = match known.modules.get(&(location.mapping_index, frame_type)) {
            Some(&found) => found,
            None => {
                let language = conventions::language_of(frame_type);
                let module = match language {
                    Some(language) => Some(tables.module(language.name(), || ModuleKind::User)),
                    None => self.module(dictionary, location.mapping_index, frame_type, tables)?,
                };
                *known.modules.entry((location.mapping_index, frame_type)).or_insert((module, language))
            }
        };
        let symbols = location.lines.iter().rev().map(|row| {
            let key = (row.function_index, language);
            let symbol = match known.functions.get(&key) {
                Some(&symbol) => symbol,
                None => *known.functions.entry(key).or_insert(function(dictionary, key.0, language, tables)?),
            };
            Ok(symbol.map(|symbol| Symbol { line: u32::try_from(row.line).ok().filter(|&line| line > 0), ..symbol }))
        });
        // With one function missing, the others would seem to call each other.
        let symbols: Option<Vec<Symbol>> = symbols.collect::<Result<_, Error>>()?;
        let key = (module, location.address, symbols.unwrap_or_default());
        Ok(*self.frames.entry(key).or_insert_with_key(|(module, address, symbols)| {
            let frame = tables.profile.add_frame(*module, Some(*address).filter(|&address| address > 0));
            tables.profile.name_frame(frame, symbols);
            frame
        }))
    }

    fn module(
        &mut self,
        dictionary: &Dictionary,
        index: i32,
        frame_type: &str,
        tables: &mut Tables,
    ) -> Result<Option<ModuleId>, Error> {
        let Some(mapping) = (index != 0).then(|| row(&dictionary.tables.mapping_table, index)).transpose()? else {
            return Ok(None);
        };
        let path = dictionary.string(mapping.filename_strindex)?;
        let kind = match frame_type {
            conventions::KERNEL => ModuleKind::Kernel,
            conventions::JIT => ModuleKind::Jit,
            conventions::NATIVE => ModuleKind::User,
            _ => module_kind(path),
        };
        // A build id lets prof name addresses later, which is right only if they are the ELF file's own.
        let has_file_addresses = (mapping.memory_start, mapping.memory_limit) == (0, u64::MAX);
        let build_id = dictionary.find(&mapping.attribute_indices, conventions::BUILD_ID);
        let build_id = build_id.filter(|id| has_file_addresses && id.len() <= 128).and_then(|id| hex::decode(id).ok());
        let key = (path[..path.floor_char_boundary(1024)].to_owned(), build_id.unwrap_or_default(), kind);
        let add = |(path, build_id, kind): &(String, Vec<u8>, _)| tables.profile.add_module(path, build_id, *kind);
        Ok((!path.is_empty()).then(|| *self.modules.entry(key).or_insert_with_key(add)))
    }
}

/// Where the code of a frame is from.
type Origin = (Option<ModuleId>, Option<Language>);

/// What the indices of one dictionary have become.
#[derive(Default)]
struct Known<'a> {
    /// By a mapping and a type of frame.
    modules: HashMap<(i32, &'a str), Origin>,
    functions: HashMap<(i32, Option<Language>), Option<Symbol>>,
}

fn function(
    dictionary: &Dictionary,
    index: i32,
    language: Option<Language>,
    tables: &mut Tables,
) -> Result<Option<Symbol>, Error> {
    let function = row(&dictionary.tables.function_table, index)?;
    let name = if function.name_strindex == 0 { function.system_name_strindex } else { function.name_strindex };
    let (name, file) = (dictionary.string(name)?, dictionary.string(function.filename_strindex)?);
    let symbol = match language.filter(|language| !name.is_empty() && !language.traits().extensions.is_empty()) {
        // Other profilers leave the file out of the name.
        Some(language) if !file.is_empty() && !name.ends_with(')') => {
            Some(tables.verbatim(&language.spell(name, file)))
        }
        Some(_) => Some(tables.verbatim(name)),
        None => tables.symbol(name),
    };
    let file = (!file.is_empty()).then(|| tables.profile.intern(file));
    let start_line = u32::try_from(function.start_line).ok().and_then(|line| line.try_into().ok());
    Ok(symbol.map(|symbol| Symbol { file, start_line, ..symbol }))
}
