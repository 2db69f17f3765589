//! Guessing a material from the words in a name.

use super::library::LIBRARY;

/// Materials and their words. An earlier row wins: "carpet_tile" is carpet, and "metal_door" a metal door's metal.
const SUBSTANCES: &[(&str, &[&str])] = &[
    ("open", &["sky", "skies", "skybox", "skydome"]),
    ("acoustic_panel", &["acoustic", "absorber"]),
    ("foam", &["foam", "padded", "padding"]),
    ("mineral_wool", &["insulation", "rockwool", "fiberglass", "fibreglass"]),
    ("grating", &["grate", "grating", "grille", "fence", "chainlink", "railing"]),
    ("carpet", &["carpet", "rug", "moquette"]),
    ("curtain", &["curtain", "drape", "tapestry", "banner"]),
    ("leather", &["leather"]),
    ("upholstery", &["upholstery", "sofa", "couch", "cushion", "pillow", "mattress", "armchair"]),
    ("fabric", &["fabric", "cloth", "textile", "canvas", "velvet", "linen", "felt"]),
    ("glass", &["glass", "glazing", "mirror"]),
    ("plasterboard", &["plasterboard", "drywall", "gypsum", "sheetrock", "stud"]),
    ("plywood", &["plywood", "chipboard", "cardboard"]),
    ("wood_floor", &["parquet", "floorboard", "hardwood", "laminate"]),
    ("wood", &["wood", "timber", "plank", "oak", "pine", "walnut", "mahogany", "bamboo"]),
    (
        "metal",
        &[
            "metal",
            "metl",
            "steel",
            "iron",
            "rust",
            "aluminium",
            "aluminum",
            "copper",
            "brass",
            "bronze",
            "chrome",
            "pewter",
        ],
    ),
    ("marble", &["marble", "granite", "terrazzo"]),
    ("brick", &["brick", "brik", "masonry"]),
    ("concrete", &["concrete", "crete", "cement", "beton", "béton"]),
    ("stone", &["stone", "cobble", "slate"]),
    ("rock", &["rock", "cliff", "boulder", "cave"]),
    ("plaster", &["plaster", "stucco"]),
    ("linoleum", &["linoleum", "lino", "vinyl", "rubber", "cork"]),
    ("plastic", &["plastic", "pvc"]),
    ("ceramic_tile", &["ceramic", "porcelain", "tile", "mosaic"]),
    ("asphalt", &["asphalt", "tarmac"]),
    ("snow", &["snow"]),
    ("ice", &["ice"]),
    ("water", &["water", "ocean", "river", "lake", "slime", "lava"]),
    ("grass", &["grass", "lawn", "moss", "turf"]),
    ("gravel", &["gravel", "pebble", "rubble"]),
    ("sand", &["sand", "dune"]),
    ("soil", &["soil", "dirt", "mud", "earth"]),
    ("foliage", &["foliage", "leaves", "bush", "hedge", "ivy"]),
];

/// Words for things, which count only where no substance is named.
const THINGS: &[(&str, &[&str])] = &[
    ("window", &["window", "skylight"]),
    ("door_solid", &["door"]),
    ("bookshelf", &["book"]),
    ("upholstery", &["bed", "seat"]),
    ("furniture", &["furniture", "furnishing", "chair", "table", "desk", "cabinet", "shelf"]),
    ("wood", &["crate", "barrel", "bark"]),
    ("asphalt", &["road", "pavement", "sidewalk"]),
    ("soil", &["terrain"]),
    ("audience", &["audience", "crowd"]),
];

/// Words that start or end with a keyword by chance.
const FALSE_FRIENDS: &[&str] = &[
    "bookmark",
    "broad",
    "concave",
    "crust",
    "desktop",
    "dirty",
    "discrete",
    "driver",
    "embark",
    "flake",
    "frustum",
    "hearth",
    "indoor",
    "indoors",
    "integrate",
    "ironic",
    "metallic",
    "outdoor",
    "outdoors",
    "pineapple",
    "portable",
    "projectile",
    "reptile",
    "rocket",
    "rustic",
    "sandbox",
    "spine",
    "stable",
    "studio",
    "study",
    "thousand",
    "thrust",
    "tileable",
    "tileset",
    "translate",
    "watermark",
];

/// A shorter keyword must be a whole word: "ice" is in too many others.
const SHORTEST_AFFIX: usize = 4;

/// The keyword in a name, and the built-in material that it stands for.
pub(super) fn guess(name: &str) -> Option<(&'static str, &'static str)> {
    if let Some(entry) = LIBRARY.iter().find(|entry| entry.name != "default" && entry.name.eq_ignore_ascii_case(name)) {
        return Some((entry.name, entry.name));
    }
    // In "wood/nails", the folder counts only if the texture's own name says nothing.
    let parts: Vec<_> = name.rsplit(['/', '\\']).map(words).collect();
    [SUBSTANCES, THINGS].iter().find_map(|table| {
        parts.iter().find_map(|words| {
            let mut pairs =
                table.iter().flat_map(|&(material, keywords)| keywords.iter().map(move |&word| (word, material)));
            pairs.find(|(keyword, _)| words.iter().any(|word| has(word, keyword)))
        })
    })
}

fn has(word: &str, keyword: &str) -> bool {
    let singular = word.strip_suffix('s').unwrap_or(word);
    if keyword.len() < SHORTEST_AFFIX {
        word == keyword || singular == keyword
    } else {
        word.starts_with(keyword) || word.ends_with(keyword) || singular.ends_with(keyword)
    }
}

/// In lower case, divided at whatever isn't a letter and where a capital follows a small letter.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut after_small) = (String::new(), false);
    for letter in name.chars() {
        if after_small && letter.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
        after_small = letter.is_lowercase();
    }
    let words = spaced.split(|letter: char| !letter.is_alphabetic());
    words.filter(|word| !word.is_empty() && !FALSE_FRIENDS.contains(word)).map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_keyword_leads_to_its_own_built_in_material() {
        for (material, keywords) in SUBSTANCES.iter().chain(THINGS) {
            assert!(LIBRARY.iter().any(|entry| entry.name == *material), "{material}");
            for keyword in *keywords {
                assert_eq!(guess(&format!("my_{keyword}_01")).map(|(_, found)| found), Some(*material), "{keyword}");
            }
        }
    }
}
