//! Typed access to a scene file's values, with errors that name the line and the field.

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use glam::DVec3;
use toml::Spanned;
use toml::de::DeValue;

use crate::scene::error::{Fault, SceneError, invalid, nearest};
use crate::scene::input;
use crate::scene::limits::MAX_COORDINATE;
use crate::units::BANDS;

pub(super) type Result<T> = std::result::Result<T, SceneError>;

/// The file that is being read.
#[derive(Clone, Copy)]
pub(super) struct Text<'a> {
    pub path: &'a Path,
    pub text: &'a str,
    /// The files that it has named so far.
    pub linked: &'a RefCell<Vec<PathBuf>>,
}

impl Text<'_> {
    pub fn error_at(&self, offset: usize, fault: Fault) -> SceneError {
        fault.on_line(self.path, 1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count())
    }
}

/// A value, and where it is.
#[derive(Clone)]
pub(super) struct Field<'a> {
    file: Text<'a>,
    /// The keys that lead to it, with dots between.
    name: String,
    value: &'a Spanned<DeValue<'a>>,
}

impl<'a> Field<'a> {
    pub fn root(file: Text<'a>, value: &'a Spanned<DeValue<'a>>) -> Self {
        Self { file, name: String::new(), value }
    }

    /// Puts a fault on this value's line.
    pub fn blame(&self, fault: impl Into<Fault>) -> SceneError {
        self.file.error_at(self.value.span().start, fault.into())
    }

    /// An error that reads "`field` problem".
    pub fn error(&self, problem: impl std::fmt::Display) -> SceneError {
        let subject = if self.name.is_empty() { "the file".into() } else { format!("`{}`", self.name) };
        self.blame(invalid!("{subject} {problem}"))
    }

    fn expected(&self, wanted: impl std::fmt::Display) -> SceneError {
        let found = match self.value.get_ref() {
            DeValue::Table(_) => "a table".into(),
            DeValue::Array(items) => format!("a list of {}", items.len()),
            _ => self.file.text.get(self.value.span()).unwrap_or_default().to_owned(),
        };
        self.error(format_args!("must be {wanted}, but is {found}"))
    }

    pub fn is_list(&self) -> bool {
        self.value.get_ref().is_array()
    }

    pub fn is_text(&self) -> bool {
        self.value.get_ref().is_str()
    }

    pub fn is_boolean(&self) -> bool {
        self.value.get_ref().is_bool()
    }

    pub fn text(&self) -> Result<&'a str> {
        self.value.get_ref().as_str().ok_or_else(|| self.expected("text in quotes"))
    }

    /// Relative to the scene file.
    pub fn path(&self) -> Result<PathBuf> {
        let written = self.text()?;
        if written.contains(char::is_control) {
            return Err(self.error(r"has an escape such as \t or \n in it; write paths with /, or in single quotes"));
        }
        let path = input::beside(self.file.path, written);
        self.file.linked.borrow_mut().push(path.clone());
        Ok(path)
    }

    pub fn boolean(&self) -> Result<bool> {
        self.value.get_ref().as_bool().ok_or_else(|| self.expected("true or false"))
    }

    /// With or without a decimal point.
    pub fn number(&self, range: RangeInclusive<f64>) -> Result<f64> {
        let number = match self.value.get_ref() {
            DeValue::Integer(whole) => {
                i64::from_str_radix(whole.as_str(), whole.radix()).ok().map(|whole| whole as f64)
            }
            DeValue::Float(real) => real.as_str().parse().ok(),
            _ => None,
        };
        let wanted = || self.expected(format_args!("a number from {} to {}", range.start(), range.end()));
        number.filter(|number| range.contains(number)).ok_or_else(wanted)
    }

    fn numbers<const N: usize>(&self, range: RangeInclusive<f64>, wanted: &str) -> Result<[f64; N]> {
        let items = self.items().ok().filter(|items| items.len() == N).ok_or_else(|| self.expected(wanted))?;
        let mut numbers = [0.0; N];
        for (number, item) in numbers.iter_mut().zip(items) {
            *number = item.number(range.clone())?;
        }
        Ok(numbers)
    }

    pub fn vector(&self) -> Result<DVec3> {
        self.numbers(-MAX_COORDINATE..=MAX_COORDINATE, "three numbers, [x, y, z]").map(DVec3::from)
    }

    /// One number for all the bands, or one for each.
    pub fn bands(&self, range: RangeInclusive<f64>) -> Result<[f32; BANDS]> {
        let wanted = "one number, or seven for the octaves from 125 Hz to 8 kHz";
        let bands = if self.is_list() { self.numbers(range, wanted)? } else { [self.number(range)?; BANDS] };
        Ok(bands.map(|band| band as f32))
    }

    pub fn items(&self) -> Result<Vec<Self>> {
        let items = self.value.get_ref().as_array().ok_or_else(|| self.expected("a list"))?;
        Ok(items.iter().map(|value| Self { value, ..self.clone() }).collect())
    }

    /// A table's keys, whatever they are, and their values, in the file's order.
    pub fn entries(&self) -> Result<Vec<(&'a str, Self)>> {
        let table = self.value.get_ref().as_table().ok_or_else(|| self.expected("one table"))?;
        let mut entries: Vec<_> = table.iter().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        let dot = if self.name.is_empty() { "" } else { "." };
        let field = |key: &str, value| Self { file: self.file, name: format!("{}{dot}{key}", self.name), value };
        Ok(entries.into_iter().map(|(key, value)| (&**key.get_ref(), field(key.get_ref(), value))).collect())
    }

    /// A table that has no other keys than these.
    pub fn table(&self, keys: &[&str]) -> Result<Table<'a>> {
        let entries = self.entries()?;
        if let Some((key, field)) = entries.iter().find(|(key, _)| !keys.contains(key)) {
            let (nearest, all) = (nearest(key, keys.iter().copied()), keys.join(", "));
            let alike = strsim::jaro_winkler(&key.chars().take(100).collect::<String>().to_lowercase(), nearest) > 0.75;
            let hint = if alike { format!("; did you mean `{nearest}`?") } else { ".".into() };
            return Err(field.error(format_args!("isn't a key{hint} The keys here are: {all}")));
        }
        Ok(Table { whole: self.clone(), entries })
    }
}

/// A table whose keys have been checked.
pub(super) struct Table<'a> {
    pub whole: Field<'a>,
    entries: Vec<(&'a str, Field<'a>)>,
}

impl<'a> Table<'a> {
    pub fn get(&self, key: &str) -> Option<&Field<'a>> {
        self.entries.iter().find(|(known, _)| *known == key).map(|(_, field)| field)
    }

    pub fn need(&self, key: &str) -> Result<&Field<'a>> {
        self.get(key).ok_or_else(|| self.whole.error(format_args!("needs `{key}`")))
    }

    /// Reads a value that may be absent.
    pub fn maybe<T>(&self, key: &str, read: impl FnOnce(&Field<'a>) -> Result<T>) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    pub fn number(&self, key: &str, range: RangeInclusive<f64>) -> Result<Option<f64>> {
        self.maybe(key, |field| field.number(range))
    }

    /// The `[[key]]` tables. A lone `[key]` is taken for one of them.
    pub fn tables(&self, key: &str, keys: &[&str]) -> Result<Vec<Table<'a>>> {
        let items = self.maybe(key, |field| if field.is_list() { field.items() } else { Ok(vec![field.clone()]) })?;
        items.unwrap_or_default().iter().map(|item| item.table(keys)).collect()
    }

    /// Refuses keys that would have no effect beside `chosen`.
    pub fn exclude(&self, chosen: &str, others: &[&str]) -> Result<()> {
        match self.get(chosen).and(others.iter().find_map(|other| self.get(other))) {
            Some(other) => Err(other.error(format_args!("can't be used together with `{chosen}`"))),
            None => Ok(()),
        }
    }

    /// Its `name`, or else its kind and its place among those, from 1.
    pub fn name(&self, index: usize) -> Result<String> {
        let given = self.maybe("name", Field::text)?;
        Ok(given.map_or_else(|| format!("{} {}", self.whole.name, index + 1), String::from))
    }
}
