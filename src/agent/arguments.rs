//! Fits a model's arguments to a tool's schema, where there is only one way to.

use serde_json::{Map, Value, json};

use crate::contract::{Error, Result, ToolSpec};
use crate::host::words;

const SYNONYMS: [(&str, &[&str]); 6] = [
    ("path", &["file", "filename", "file_name", "file_path", "filepath", "dir", "directory", "folder"]),
    ("command", &["cmd", "script"]),
    ("content", &["text", "contents"]),
    ("pattern", &["query", "regex", "text"]),
    ("old", &["old_string", "old_str", "old_text"]),
    ("new", &["new_string", "new_str", "new_text"]),
];

pub fn coerce(args: &Value, spec: &ToolSpec) -> Result<Value> {
    fit(args, spec).map_err(|problem| Error::usage(problem).hint(format!("call it as {}", spec.signature())))
}

fn fit(args: &Value, spec: &ToolSpec) -> Result<Value, String> {
    let given = match (args, spec.properties().next()) {
        (Value::Object(given), _) => given.clone(),
        (Value::Null, _) => Map::new(),
        (Value::String(text), _) if text.trim_start().starts_with('{') => {
            serde_json::from_str(text).map_err(|cause| format!("the arguments are not valid JSON: {cause}"))?
        }
        (Value::String(_), Some((main, _))) => Map::from_iter([(main.clone(), args.clone())]),
        _ => return Err("the arguments must be an object".into()),
    };
    let mut fitted = Map::new();
    for (key, value) in &given {
        let declared = &spec.parameters["properties"][key];
        if value.is_null() && declared["nullable"] == true
            || declared.is_null() && spec.parameters["additionalProperties"] == true
        {
            fitted.insert(key.clone(), value.clone());
            continue;
        }
        if value.is_null() {
            continue;
        }
        let free = || spec.properties().map(|(name, _)| name).filter(|name| *name == key || !given.contains_key(*name));
        let synonym = |name: &&String| SYNONYMS.iter().any(|(of, others)| of == name && others.contains(&key.as_str()));
        let name =
            free().find(|name| *name == key).or_else(|| free().find(synonym)).or_else(|| words::nearest(key, free()));
        // Ignoring an argument, such as `append` or `cwd`, would do something that the model did not mean.
        let name = name.ok_or_else(|| format!("there is no argument \"{key}\""))?;
        let schema = &spec.parameters["properties"][name];
        let kind = schema["type"].as_str().unwrap_or("any");
        if *value != "" || kind == "string" || kind == "any" {
            fitted.insert(
                name.clone(),
                convert(value, schema).ok_or_else(|| format!("\"{name}\" must be of type {kind}"))?,
            );
        }
    }
    match spec.properties().find(|(name, _)| spec.requires(name) && !fitted.contains_key(*name)) {
        Some((name, _)) => Err(format!("\"{name}\" is missing")),
        None => Ok(fitted.into()),
    }
}

fn convert(value: &Value, schema: &Value) -> Option<Value> {
    let parsed = || value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    match (schema["type"].as_str().unwrap_or_default(), value) {
        ("string", Value::Number(_) | Value::Bool(_)) => Some(value.to_string().into()),
        ("string", Value::Array(_) | Value::Object(_)) => None,
        ("boolean", Value::String(text)) => text.to_lowercase().parse::<bool>().ok().map(Value::from),
        ("integer" | "number" | "object", Value::String(_)) => {
            convert(&parsed().filter(|inner| !inner.is_string())?, schema)
        }
        ("integer", Value::Number(number)) if number.is_f64() => {
            number.as_f64().filter(|number| number.fract() == 0.0).map(|whole| json!(whole as i64))
        }
        ("integer" | "number", _) => value.is_number().then(|| value.clone()),
        ("boolean", _) => value.is_boolean().then(|| value.clone()),
        ("object", _) => value.is_object().then(|| value.clone()),
        ("array", Value::Array(items)) => items.iter().map(|item| convert(item, &schema["items"])).collect(),
        ("array", _) => convert(&parsed().filter(Value::is_array).unwrap_or_else(|| json!([value])), schema),
        _ => Some(value.clone()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_json_string_or_a_single_item_stands_for_an_array() {
        let parameters = json!({"properties": {"ids": {"type": "array", "items": {"type": "integer"}}}});
        let spec = ToolSpec { name: "pick".into(), description: String::new(), parameters };
        assert_eq!(coerce(&json!({"ids": "[1, \"2\"]"}), &spec).unwrap(), json!({"ids": [1, 2]}));
        assert_eq!(coerce(&json!({"ids": 3}), &spec).unwrap(), json!({"ids": [3]}));
        assert_eq!(coerce(&json!({"ids": "many"}), &spec).unwrap_err().message, "\"ids\" must be of type array");
    }
}
