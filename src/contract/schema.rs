//! Reduces any JSON Schema to the parts that every model server passes on: no references and no unions.

use serde_json::{Map, Value, json};

/// A schema that refers to itself, or to one part many times over, is cut off at these.
const DEEPEST: usize = 12;
const MOST_PARTS: usize = 2000;

/// It accepts all that `schema` accepts, and may accept more. A part with no `type` takes anything.
pub fn plain_schema(schema: &Value) -> Value {
    let mut plain = Flattener { root: schema, inside: Vec::new(), budget: MOST_PARTS }.flatten(schema, 0);
    if plain["type"] == "object" && plain.get("properties").is_none() {
        plain["properties"] = json!({});
    }
    tidy(&mut plain, false);
    plain
}

struct Flattener<'a> {
    root: &'a Value,
    /// The references being followed.
    inside: Vec<&'a str>,
    budget: usize,
}

impl<'a> Flattener<'a> {
    fn flatten(&mut self, schema: &'a Value, depth: usize) -> Value {
        let mut kept = json!({});
        if depth > DEEPEST || self.budget == 0 {
            return kept;
        }
        self.budget -= 1;
        let kinds = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
        merge(&mut kept, either(kinds.iter().filter(|kind| kind.is_string()).map(|kind| json!({"type": kind}))));
        for key in ["description", "enum", "required", "default"] {
            let fits = |value: &&Value| {
                key == "default" || if key == "description" { value.is_string() } else { value.is_array() }
            };
            if let Some(value) = schema.get(key).filter(fits) {
                kept[key] = value.clone();
            }
        }
        if let Some(only) = schema.get("const") {
            kept["enum"] = json!([only]);
        }
        if let Some(items) = schema.get("items") {
            kept["items"] = self.flatten(items, depth + 1);
        }
        if let Some(properties) = schema["properties"].as_object() {
            let flat = properties.iter().map(|(name, property)| (name.clone(), self.flatten(property, depth + 1)));
            merge(&mut kept, json!({"type": "object", "properties": flat.collect::<Map<_, _>>()}));
        }
        if schema.get("patternProperties").or(schema.get("additionalProperties")).is_some_and(|more| more != false) {
            kept["additionalProperties"] = true.into();
        }
        if let Some(pointer) = schema["$ref"].as_str().and_then(|reference| reference.strip_prefix('#'))
            && let Some(target) = self.root.pointer(pointer).filter(|_| !self.inside.contains(&pointer))
        {
            self.inside.push(pointer);
            merge(&mut kept, self.flatten(target, depth + 1));
            self.inside.pop();
        }
        let parts = |key: &str| schema[key].as_array().into_iter().flatten();
        for part in parts("allOf") {
            merge(&mut kept, self.flatten(part, depth + 1));
        }
        merge(&mut kept, either(parts("anyOf").chain(parts("oneOf")).map(|part| self.flatten(part, depth + 1))));
        kept
    }
}

/// Adds what `other` demands. Where both speak, `kept` holds.
fn merge(kept: &mut Value, other: Value) {
    let Value::Object(other) = other else { return };
    for (key, value) in other {
        match (key.as_str(), kept.get_mut(&key), value) {
            (_, None, value) => kept[&key] = value,
            ("required", Some(Value::Array(names)), Value::Array(more)) => add_new(names, more),
            ("properties", Some(Value::Object(properties)), Value::Object(more)) => {
                more.into_iter().for_each(|(name, more)| merge(properties.entry(name).or_insert(json!({})), more));
            }
            _ => {}
        }
    }
}

/// One schema that accepts what any of these does.
fn either(choices: impl Iterator<Item = Value>) -> Value {
    let (nulls, others): (Vec<_>, Vec<_>) =
        choices.partition(|choice| choice["type"] == "null" || *choice == json!({"nullable": true}));
    let nullable = !nulls.is_empty() || others.iter().any(|choice| choice["nullable"] == true);
    let mut joined = others.into_iter().reduce(join).unwrap_or(json!({}));
    if nullable {
        joined["nullable"] = true.into();
    }
    joined
}

fn join(one: Value, other: Value) -> Value {
    let mut joined = json!({});
    if one["type"] != other["type"] {
        let kinds = |choice: &Value| choice["type"].as_str().or(choice["kinds"].as_str()).unwrap_or("any").to_owned();
        joined["kinds"] = format!("{} or {}", kinds(&one), kinds(&other)).into();
    }
    for (key, value) in one.as_object().into_iter().flatten() {
        joined[key] = match (key.as_str(), value, &other[key]) {
            (_, value, same) if value == same => value.clone(),
            ("description", ..) => value.clone(),
            ("enum", Value::Array(values), Value::Array(more)) => {
                let mut values = values.clone();
                add_new(&mut values, more.clone());
                values.into()
            }
            ("required", Value::Array(names), Value::Array(also)) => {
                names.iter().filter(|name| also.contains(name)).cloned().collect()
            }
            ("items", _, items @ Value::Object(_)) => join(value.clone(), items.clone()),
            _ => continue,
        };
    }
    for (name, property) in [&one, &other].into_iter().filter_map(|choice| choice["properties"].as_object()).flatten() {
        let slot = &mut joined["properties"][name];
        *slot = if slot.is_null() { property.clone() } else { join(slot.take(), property.clone()) };
    }
    if one["additionalProperties"] == true || other["additionalProperties"] == true {
        joined["additionalProperties"] = true.into();
    }
    joined
}

fn add_new(values: &mut Vec<Value>, more: Vec<Value>) {
    for value in more {
        if !values.contains(&value) {
            values.push(value);
        }
    }
}

/// Moves into the description what some servers would drop, and keeps `nullable` only where null cannot be left out.
fn tidy(schema: &mut Value, is_required: bool) {
    let Some(fields) = schema.as_object_mut() else { return };
    let is_plain =
        |value: &Value| [json!(null), json!(false), json!(0), json!(""), json!([]), json!({})].contains(value);
    let notes = [
        fields.get("description").and_then(Value::as_str).map(String::from),
        fields.shift_remove("kinds").and_then(|kinds| Some(format!("({})", kinds.as_str()?))),
        fields.shift_remove("default").filter(|value| !is_plain(value)).map(|value| format!("(default {value})")),
    ];
    if let Some(description) = notes.into_iter().flatten().reduce(|text, note| format!("{text} {note}")) {
        fields.insert("description".into(), description.into());
    }
    if !is_required {
        fields.shift_remove("nullable");
    }
    // Hosted models refuse an array that does not say what it holds.
    if fields.get("type").is_some_and(|kind| kind == "array") {
        fields.entry("items").or_insert(json!({}));
    }
    if let Some(items) = fields.get_mut("items") {
        tidy(items, false);
    }
    let required = fields.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    for (name, property) in fields.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten() {
        tidy(property, required.iter().any(|entry| entry == name));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn references_unions_and_defaults_become_plain_properties() {
        let schema = json!({
            "type": "object",
            "$defs": {"Node": {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}}},
            "properties": {
                "node": {"$ref": "#/$defs/Node", "description": "the head"},
                "limit": {"anyOf": [{"type": "integer"}, {"type": "null"}], "default": 10},
                "order": {"oneOf": [{"type": "string", "const": "up"}, {"type": "string", "const": "down"}]},
                "id": {"type": ["string", "number", "null"]},
            },
            "required": ["id"],
        });
        let expected = json!({
            "node": {"description": "the head", "type": "object", "properties": {"next": {}}},
            "limit": {"type": "integer", "description": "(default 10)"},
            "order": {"type": "string", "enum": ["up", "down"]},
            "id": {"description": "(string or number)", "nullable": true},
        });
        assert_eq!(plain_schema(&schema)["properties"], expected);
    }

    #[test]
    fn a_union_of_objects_requires_only_what_every_choice_does() {
        let choice =
            |name: &str| json!({"properties": {"kind": {"const": name}, name: {}}, "required": ["kind", name]});
        let plain = plain_schema(&json!({"oneOf": [choice("id"), choice("email")]}));
        assert_eq!(plain["properties"], json!({"kind": {"enum": ["id", "email"]}, "id": {}, "email": {}}));
        assert_eq!(plain["required"], json!(["kind"]));
    }

    fn any_schema() -> impl Strategy<Value = Value> {
        let words = ["object", "array", "null", "string", "#", "#/properties", "#/anyOf/0", "#/items"];
        let keys = ["type", "$ref", "anyOf", "oneOf", "allOf", "properties", "items", "required", "description"];
        let leaf = prop_oneof![prop::sample::select(words.to_vec()).prop_map(Value::from), Just(json!(true))];
        leaf.prop_recursive(5, 60, 5, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((prop::sample::select(keys.to_vec()), inner), 0..5).prop_map(Value::from_iter),
            ]
        })
    }

    fn is_plain(schema: &Value) -> bool {
        let mut parts = schema["properties"].as_object().into_iter().flat_map(Map::values).chain(schema.get("items"));
        ["$ref", "anyOf", "oneOf", "allOf", "kinds"].iter().all(|key| schema.get(key).is_none())
            && schema.get("type").is_none_or(Value::is_string)
            && parts.all(is_plain)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_json_at_all_flattens_to_a_plain_schema(schema in any_schema()) {
            prop_assert!(is_plain(&plain_schema(&schema)));
        }
    }
}
