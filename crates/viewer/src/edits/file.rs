//! Writes edits into a scene file's text, and leaves the rest of it, comments included, as it was.

use std::path::{Path, PathBuf};

use glam::{DMat3, DVec3, EulerRot};
use nextroom_client::Sound;
use nextroom_client::protocol::watch::{Scene, Surface};
use toml_edit::{Array, ArrayOfTables, DocumentMut, InlineTable, Item, Table, TableLike, Value};

use super::Edits;

/// Metres by which a new door overlaps its frame, as the service's own leaf does.
const OVERLAP: f64 = 0.08;
const BYTE_ORDER_MARK: &str = "\u{feff}";

type Outcome<T = ()> = Result<T, String>;

/// All that a save needs.
pub struct Saving<'a> {
    pub edits: &'a Edits,
    pub scene: &'a Scene,
    pub library: &'a [Surface],
    /// For a file that has no listener: its place, and the way that it faces.
    pub listener: Option<[DVec3; 2]>,
}

fn is_scene(path: &Path) -> bool {
    path.extension().is_some_and(|end| end.eq_ignore_ascii_case("toml"))
}

/// A scene file itself, or one beside a mesh.
pub fn suggested_path(level: &Path) -> PathBuf {
    if is_scene(level) { level.into() } else { level.with_extension("toml") }
}

impl Saving<'_> {
    /// The text for `target`, which is in the level's own folder. A scene file is read again first, so that what was
    /// typed into it since it was loaded is kept.
    pub fn text(&self, target: &Path) -> Outcome<String> {
        let level = self.scene.file.as_deref().ok_or("this level came from the game as arrays, and has no file")?;
        if !is_scene(target) {
            return Err("a scene file's name must end in .toml".into());
        } else if target.parent() != level.parent() {
            return Err("give only a name: the file goes beside the level, since its paths are relative".into());
        }
        let before = match is_scene(level) {
            true => std::fs::read_to_string(level).map_err(|error| error.to_string()),
            false => self.round_mesh(level),
        };
        let folder = level.parent().unwrap_or(level);
        before.and_then(|before| self.apply(&before, folder)).map_err(|why| format!("{}: {why}", level.display()))
    }

    fn round_mesh(&self, mesh: &Path) -> Outcome<String> {
        let up = self.scene.to_world.inverse().transform_vector3(DVec3::Y);
        let (axis, scale) = (["x", "y", "z"][up.max_position()], self.scene.to_world.x_axis.length());
        let mut text = if scale == 1.0 { String::new() } else { format!("# Open this with --scale {scale}\n") };
        text += "version = 1\n";
        if axis != "y" {
            text += &format!("up = \"{axis}\"\n");
        }
        Ok(text + &format!("\n[[mesh]]\nfile = {}\n", path_value(mesh, mesh.parent().unwrap_or(mesh))?))
    }

    fn apply(&self, before: &str, folder: &Path) -> Outcome<String> {
        let body = before.trim_start_matches(BYTE_ORDER_MARK);
        let mut document: DocumentMut = body.parse().map_err(|error: toml_edit::TomlError| error.to_string())?;
        let (root, to_file) = (document.as_table_mut(), self.scene.to_world.inverse());
        for (&index, (name, offset)) in &self.edits.shifted {
            let (source, by) =
                (entry(root, "source", index as usize, name)?, to_file.transform_vector3(offset.as_dvec3()));
            shift(source, by);
            source.get_mut("keyframes").map(tables).into_iter().flatten().for_each(|key| shift(key, by));
        }
        for (&index, (name, openness)) in &self.edits.doors {
            let door = entry(root, "door", index.into(), name)?;
            // One that moves by keyframes keeps them.
            if !door.contains_key("keyframes") {
                set(door, "open", open_value(*openness));
            }
        }
        for added in self.edits.added.values() {
            let sound = match &added.sound {
                Sound::File(path) => ("file", path_value(path, folder)?),
                Sound::BuiltIn(name) => ("sound", name.into()),
                _ => continue,
            };
            let position = vector(to_file.transform_point3(added.position));
            append(
                root,
                "source",
                vec![("name", (&added.name).into()), sound, ("loop", true.into()), ("position", position)],
            )?;
        }
        for (corners, openness) in self.edits.hung.values() {
            let mut fields = leaf(corners.map(|corner| to_file.transform_point3(corner)), to_file.x_axis.length());
            fields.push(("open", open_value(*openness)));
            append(root, "door", fields)?;
        }
        for (name, like) in &self.edits.materials {
            self.define(root, name, like)?;
        }
        if let Some([place, way]) = self.listener.filter(|_| !root.contains_key("listener")) {
            let facing = vector(to_file.transform_vector3(way).normalize());
            let fields = [("position", vector(to_file.transform_point3(place))), ("facing", facing)];
            root.insert("listener", Item::Table(Table::from_iter(fields)));
        }
        let text = document.to_string();
        // The editor ends its lines as Unix does.
        let text = if body.contains("\r\n") { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text };
        Ok(before[..before.len() - body.len()].to_owned() + &text)
    }

    /// A material of the file's own takes the place of every other with its name.
    fn define(&self, root: &mut Table, name: &str, like: &str) -> Outcome {
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        let materials = root.entry("material").or_insert(Item::Table(implicit));
        let is_inline = materials.is_value();
        let materials = materials.as_table_like_mut().ok_or("`material` must be a table")?;
        let key_of =
            |name: &str| materials.iter().map(|(key, _)| key.to_owned()).find(|key| key.eq_ignore_ascii_case(name));
        let (key, hidden) = (key_of(name).unwrap_or(name.into()), key_of(like).is_some());
        let empty = if is_inline { InlineTable::new().into() } else { Item::Table(Table::new()) };
        let material =
            materials.entry(&key).or_insert(empty).as_table_like_mut().ok_or("a material must be a table")?;
        let surface = self.library.iter().find(|surface| surface.name == like).ok_or("there is no such material")?;
        let bands = [
            ("absorption", surface.absorption),
            ("scattering", surface.scattering),
            ("transmission_loss", surface.transmission_loss),
        ];
        set(material, "base", like.into());
        for (field, values) in bands {
            // `base` would find the file's own material of that name. A line that is there may have a comment.
            if hidden || material.contains_key(field) {
                set(material, field, Array::from_iter(values.map(|value| number(value.into()))).into());
            }
        }
        Ok(())
    }
}

/// The tables of a list, whether it is written as `[[key]]` or in line.
fn tables(item: &mut Item) -> Vec<&mut dyn TableLike> {
    match item {
        Item::ArrayOfTables(list) => list.iter_mut().map(|table| table as _).collect(),
        Item::Value(Value::Array(list)) => {
            list.iter_mut().filter_map(|value| Some(value.as_inline_table_mut()? as _)).collect()
        }
        _ => Vec::new(),
    }
}

fn entry<'a>(root: &'a mut Table, key: &str, index: usize, name: &str) -> Outcome<&'a mut dyn TableLike> {
    let table = root.get_mut(key).and_then(|list| tables(list).into_iter().nth(index));
    let table = table.filter(|table| table.get("name").and_then(Item::as_str).is_none_or(|found| found == name));
    table.ok_or_else(|| format!("the {key} {name:?} is no longer where it was in the file; reload the level"))
}

fn append(root: &mut Table, key: &str, fields: Vec<(&str, Value)>) -> Outcome {
    match root.entry(key).or_insert(ArrayOfTables::new().into()) {
        Item::ArrayOfTables(list) => list.push(Table::from_iter(fields)),
        Item::Value(Value::Array(list)) => {
            let mut value = Value::from(InlineTable::from_iter(fields));
            // A comment on the last entry is in the list's trailing space, and must stay on that entry's line.
            if let Some(trailing) = list.trailing().as_str().filter(|trailing| trailing.contains('\n')) {
                value.decor_mut().set_prefix(format!("{trailing}    "));
                list.set_trailing("\n");
            }
            list.push_formatted(value);
        }
        _ => return Err(format!("`{key}` must be a list")),
    }
    Ok(())
}

fn set(table: &mut dyn TableLike, key: &str, value: Value) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => replace(old, value),
        None => drop(table.insert(key, value.into())),
    }
}

/// Keeps the spaces and comments round a value, and within a list of the same length.
fn replace(old: &mut Value, mut new: Value) {
    if let (Value::Array(old), Value::Array(new)) = (&mut *old, &new)
        && old.len() == new.len()
    {
        return old.iter_mut().zip(new).for_each(|(old, new)| replace(old, new.clone()));
    }
    *new.decor_mut() = old.decor().clone();
    *old = new;
}

fn shift(table: &mut dyn TableLike, by: DVec3) {
    let list = table.get_mut("position").and_then(Item::as_array_mut);
    for (value, by) in list.into_iter().flat_map(Array::iter_mut).zip(by.to_array()) {
        if let Some(old) = value.as_float().or(value.as_integer().map(|whole| whole as f64)).filter(|_| by.abs() > 1e-6)
        {
            replace(value, number(old + by));
        }
    }
}

/// To four decimals, and with none if it is whole.
fn number(value: f64) -> Value {
    let rounded = (value * 1e4).round() / 1e4;
    if rounded.fract() == 0.0 { (rounded as i64).into() } else { rounded.into() }
}

fn vector(vector: DVec3) -> Value {
    Array::from_iter(vector.to_array().map(number)).into()
}

fn open_value(openness: f32) -> Value {
    if openness.fract() == 0.0 { (openness > 0.0).into() } else { number(openness.into()) }
}

fn path_value(path: &Path, folder: &Path) -> Outcome<Value> {
    let text = path.strip_prefix(folder).unwrap_or(path).to_str();
    let text =
        text.ok_or_else(|| format!("the name {} isn't Unicode, so a scene file can't hold it", path.display()))?;
    Ok(text.replace(std::path::MAIN_SEPARATOR, "/").into())
}

/// A flat box over a rectangle, turned only if it must be. `units` are the file's in a metre.
fn leaf([a, b, c, d]: [DVec3; 4], units: f64) -> Vec<(&'static str, Value)> {
    let ([across, up], middle) = ([b - a, d - a].map(DVec3::normalize), a.midpoint(c));
    let half = DVec3::new(a.distance(b), a.distance(d), 0.0) / 2.0 + DVec3::new(1.0, 1.0, 0.0) * OVERLAP * units;
    let turn = DMat3::from_cols(across, up, across.cross(up));
    if [across, up].iter().all(|axis| axis.abs().max_element() > 0.99999) {
        let half = (across.round() * half.x + up.round() * half.y).abs();
        return vec![("min", vector(middle - half)), ("max", vector(middle + half))];
    }
    let (z, y, x) = turn.to_euler(EulerRot::ZYX);
    let rotation = vector(DVec3::new(x, y, z).map(f64::to_degrees));
    vec![("min", vector(-half)), ("max", vector(half)), ("rotation", rotation), ("position", vector(middle))]
}

#[cfg(test)]
mod tests {
    use glam::{DAffine3, Vec3};

    use super::super::Added;
    use super::*;

    const BEFORE: &str = r#"# The cellar.
version = 1
units = "cm"
door = [
    { min = [0, 0, 0], max = [1, 2, 0], open = true },  # to the stairs
]

[material.felt]
absorption = 0.5   # measured

[[source]]  # a rat
name = "rat"
sound = "hum"
keyframes = [
    { time = 0, position = [0, 1e1, 0] },   # its hole
    { time = 2, position = [50, 10, 0] },
]
"#;

    const AFTER: &str = r#"# The cellar.
version = 1
units = "cm"
door = [
    { min = [0, 0, 0], max = [1, 2, 0], open = false },  # to the stairs
    { min = [-8, -8, 300], max = [108, 208, 300], open = 0.5 },
]

[material.felt]
absorption = [0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25]   # measured
base = "wood"

[material.stone]
base = "wood"

[[source]]  # a rat
name = "rat"
sound = "hum"
keyframes = [
    { time = 0, position = [150, 1e1, 0] },   # its hole
    { time = 2, position = [200, 10, 0] },
]

[[source]]
name = 'a "drip"'
file = "sounds/drip.wav"
loop = true
position = [100, 200, 300]
"#;

    fn saved(before: &str) -> Outcome<String> {
        let sound = Sound::File(Path::new("game").join("sounds").join("drip.wav"));
        let corners = [[0.0, 0.0], [1.0, 0.0], [1.0, 2.0], [0.0, 2.0]].map(|[x, y]| DVec3::new(x, y, 3.0));
        let edits = Edits {
            unsaved: true,
            shifted: [(0, ("rat".into(), Vec3::X * 1.5))].into(),
            added: [(9, Added { name: "a \"drip\"".into(), sound, position: DVec3::new(1.0, 2.0, 3.0) })].into(),
            doors: [(0, ("door 1".into(), 0.0))].into(),
            hung: [(9, (corners, 0.5))].into(),
            materials: ["felt", "stone"].map(|name| (name.into(), "wood".into())).into(),
        };
        let scene = Scene { to_world: DAffine3::from_scale(DVec3::splat(0.01)), ..Scene::default() };
        let library = [Surface { name: "wood".into(), absorption: [0.25; 7], ..Surface::default() }];
        Saving { edits: &edits, scene: &scene, library: &library, listener: None }.apply(before, Path::new("game"))
    }

    #[test]
    fn edits_go_into_the_files_own_units_and_its_comments_stay() {
        assert_eq!(saved(BEFORE).unwrap(), AFTER);
    }

    #[test]
    fn a_file_from_notepad_keeps_its_mark_and_its_line_ends() {
        let from_notepad = |text: &str| BYTE_ORDER_MARK.to_owned() + &text.replace('\n', "\r\n");
        assert_eq!(saved(&from_notepad(BEFORE)).unwrap(), from_notepad(AFTER));
    }

    #[test]
    fn an_edit_never_lands_on_a_source_that_took_anothers_place() {
        assert!(saved(&BEFORE.replace("\"rat\"", "\"cat\"")).unwrap_err().contains("\"rat\" is no longer"));
    }
}
