//! The tables that all profiles of a request share. Row 0 of each stands for nothing.

use std::borrow::Cow;
use std::hash::Hash;
use std::iter::once;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use opentelemetry_proto::tonic::common::v1::{AnyValue, any_value};
use opentelemetry_proto::tonic::profiles::v1development as proto;
use prof_model::{FrameId, ModuleId, Profile, StackId, hex};

use super::conventions;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Value<'a> {
    Text(Cow<'a, str>),
    Number(i64),
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl From<u32> for Value<'_> {
    fn from(number: u32) -> Self {
        Self::Number(number.into())
    }
}

impl From<Value<'_>> for AnyValue {
    fn from(value: Value) -> Self {
        let value = match value {
            Value::Text(text) => any_value::Value::StringValue(text.into_owned()),
            Value::Number(number) => any_value::Value::IntValue(number),
        };
        Self { value: Some(value) }
    }
}

type Table<T> = IndexSet<T, RandomState>;

fn index<T: Hash + Eq>(table: &mut Table<T>, row: T) -> i32 {
    table.insert_full(row).0 as i32 + 1
}

fn after_zero<T: Default>(rows: impl IntoIterator<Item = T>) -> Vec<T> {
    once(T::default()).chain(rows).collect()
}

pub(super) struct Dictionary<'a> {
    profile: &'a Profile,
    strings: Table<&'a str>,
    attributes: Table<(&'a str, Value<'a>)>,
    stacks: Table<StackId>,
    modules: Table<ModuleId>,
    functions: Table<proto::Function>,
}

impl<'a> Dictionary<'a> {
    pub(super) fn new(profile: &'a Profile) -> Self {
        let (strings, attributes, stacks, modules, functions) = Default::default();
        Self { profile, strings, attributes, stacks, modules, functions }
    }

    fn string(&mut self, text: &'a str) -> i32 {
        if text.is_empty() { 0 } else { index(&mut self.strings, text) }
    }

    pub(super) fn value_type(&mut self, (name, unit): (&'a str, &'a str)) -> proto::ValueType {
        proto::ValueType { type_strindex: self.string(name), unit_strindex: self.string(unit) }
    }

    /// Those that have a value.
    pub(super) fn attributes<const N: usize>(&mut self, all: [(&'a str, Option<Value<'a>>); N]) -> Vec<i32> {
        all.into_iter().filter_map(|(key, value)| Some(index(&mut self.attributes, (key, value?)))).collect()
    }

    pub(super) fn stack(&mut self, stack: Option<StackId>) -> i32 {
        stack.map_or(0, |stack| index(&mut self.stacks, stack))
    }

    /// A frame without a name has no lines, so that a server may name it by its build id and address.
    fn location(&mut self, frame: FrameId) -> proto::Location {
        let profile = self.profile;
        let calls = profile.calls(frame).take(profile.symbols(frame).len());
        let lines = calls.rev().map(|call| {
            let function = proto::Function {
                name_strindex: self.string(call.function),
                system_name_strindex: 0,
                filename_strindex: self.string(call.file.unwrap_or_default()),
                start_line: call.start_line.map_or(0, |line| line.get().into()),
            };
            let function_index = index(&mut self.functions, function);
            proto::Line { function_index, line: call.line.unwrap_or(0).into(), column: 0 }
        });
        let lines = lines.collect();
        let code = profile.calls(frame).next().filter(|call| call.marker.is_none());
        let frame_type = code.and_then(|call| conventions::frame_type(call.kind)).map(|name| Value::Text(name.into()));
        proto::Location {
            mapping_index: profile[frame].module.map_or(0, |module| index(&mut self.modules, module)),
            address: profile[frame].address.unwrap_or(0),
            lines,
            attribute_indices: self.attributes([(conventions::FRAME_TYPE, frame_type)]),
        }
    }

    /// Addresses are those of the ELF file, so it spans them all.
    fn mapping(&mut self, module: ModuleId) -> proto::Mapping {
        let (profile, module) = (self.profile, &self.profile[module]);
        let build_id = (!module.build_id.is_empty()).then(|| Value::Text(hex(&module.build_id).into()));
        proto::Mapping {
            memory_limit: u64::MAX,
            filename_strindex: self.string(&profile[module.path]),
            attribute_indices: self.attributes([(conventions::BUILD_ID, build_id)]),
            ..proto::Mapping::default()
        }
    }

    /// Each table is made before those that its rows refer to.
    pub(super) fn finish(mut self) -> proto::ProfilesDictionary {
        let mut frames = Table::default();
        let stack_table = after_zero(self.stacks.iter().map(|&stack| {
            let locations = self.profile.frames_from_leaf(Some(stack)).map(|frame| index(&mut frames, frame));
            proto::Stack { location_indices: locations.collect() }
        }));
        let location_table = after_zero(frames.into_iter().map(|frame| self.location(frame)));
        let mapping_table = after_zero(std::mem::take(&mut self.modules).into_iter().map(|id| self.mapping(id)));
        let attribute_table = after_zero(std::mem::take(&mut self.attributes).into_iter().map(|(key, value)| {
            proto::KeyValueAndUnit { key_strindex: self.string(key), value: Some(value.into()), unit_strindex: 0 }
        }));
        proto::ProfilesDictionary {
            stack_table,
            location_table,
            mapping_table,
            attribute_table,
            function_table: after_zero(self.functions),
            link_table: vec![proto::Link { trace_id: vec![0; 16], span_id: vec![0; 8] }],
            string_table: after_zero(self.strings.into_iter().map(str::to_owned)),
        }
    }
}
