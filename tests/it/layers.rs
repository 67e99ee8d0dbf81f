//! The architecture's rules, checked against the source's syntax.

use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// From the top down. A layer may use lower rows only, and those of its own row that `SIDEWAYS` allows.
const LAYERS: &[&[&str]] =
    &[&["cli"], &["app", "ui", "config"], &["workflows"], &["agent", "tools", "models"], &["host"], &["contract"]];
const SIDEWAYS: &[(&str, &str)] = &[("app", "ui"), ("app", "config"), ("ui", "config")];
const PRINTING_MACROS: &[&str] = &["print", "println", "eprint", "eprintln", "dbg"];

fn row(layer: &str) -> Option<usize> {
    LAYERS.iter().position(|row| row.contains(&layer))
}

/// A file's tokens in order, without comments, string contents or items marked `#[cfg(test)]`.
fn words(tokens: TokenStream, out: &mut Vec<String>) {
    let mut tokens = tokens.into_iter();
    while let Some(token) = tokens.next() {
        match token {
            TokenTree::Group(group) if group.stream().to_string().replace(' ', "") == "cfg(test)" => {
                tokens.find(|token| match token {
                    TokenTree::Group(body) => body.delimiter() == Delimiter::Brace,
                    other => other.to_string() == ";",
                });
            }
            TokenTree::Group(group) => {
                let [open, close] = if group.delimiter() == Delimiter::Brace { ["{", "}"] } else { ["(", ")"] };
                out.push(open.into());
                words(group.stream(), out);
                out.push(close.into());
            }
            TokenTree::Literal(_) => out.push("0".into()),
            word => out.push(word.to_string()),
        }
    }
}

/// Follows the path that `words` opens with, from the module `at`, and notes where each of its branches ends.
fn follow(words: &mut &[&str], mut at: Vec<String>, ends: &mut Vec<Vec<String>>) {
    while let Some(word) = words.split_off_first() {
        match *word {
            "crate" => at.clear(),
            "super" => drop(at.pop()),
            "self" | "*" => {}
            "{" => {
                while !matches!(words.first(), Some(&"}") | None) {
                    follow(words, at.clone(), ends);
                    while words.first().is_some_and(|word| ![",", "}"].contains(word)) {
                        *words = &words[1..];
                    }
                    *words = words.strip_prefix(&[","]).unwrap_or(words);
                }
                words.split_off_first();
                return;
            }
            name => at.push(name.into()),
        }
        let Some(rest) = words.strip_prefix(&[":", ":"]) else { break };
        *words = rest;
    }
    ends.push(at);
}

/// What the module (`agent/turn`, `tools/shell`) does against the rules. `tools` names the tool modules.
fn breaches(module: &str, source: &str, tools: &[String]) -> Vec<String> {
    let at: Vec<String> = module.split('/').map(String::from).collect();
    let layer = at[0].as_str();
    let Some(own_row) = row(layer) else { return vec!["is in no known layer".into()] };
    let mut owned = Vec::new();
    words(source.parse().unwrap(), &mut owned);
    let words: Vec<&str> = owned.iter().map(String::as_str).collect();

    let mut found = Vec::new();
    let mut paths = Vec::new();
    for start in 0..words.len() {
        let before = start.checked_sub(1).map_or("", |index| words[index]);
        match words[start..] {
            ["crate" | "super", ":", ":", ..] if before != ":" => follow(&mut &words[start..], at.clone(), &mut paths),
            [name, "!", "(" | "{", ..] if own_row > 1 && PRINTING_MACROS.contains(&name) => found.push("prints".into()),
            ["stdout" | "stderr", "(", ")", ..] if own_row > 1 && before != "." => found.push("prints".into()),
            ["Approved", "(" | "{", ..] | ["Approved", ":", ":", ..]
                if module != "agent/dispatch" && !["struct", "impl", "for", ">"].contains(&before) =>
            {
                found.push("constructs Approved".into());
            }
            _ => {}
        }
    }
    for path in paths {
        let Some(target) = path.first().map(String::as_str) else { continue };
        let downward = row(target).is_some_and(|row| row > own_row);
        if target != layer && !downward && !SIDEWAYS.contains(&(layer, target)) {
            found.push(format!("imports {target}"));
        }
        if let ([_, own, ..], [_, other, ..], "tools", "tools") = (&at[..], &path[..], layer, target)
            && own != other
            && tools.contains(other)
        {
            found.push(format!("imports the tool {other}"));
        }
    }
    found
}

/// Every module below `src/` and `tools/`, with its source.
fn modules() -> Vec<(String, String)> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = ignore::WalkBuilder::new(top.join("src")).add(top.join("tools")).build().flatten();
    files
        .filter_map(|file| {
            let name = file.path().strip_prefix(top).ok()?.to_str()?.strip_suffix(".rs")?;
            let module = name.trim_start_matches("src/").trim_end_matches("/mod");
            let is_product = !["lib", "main"].contains(&module) && !module.ends_with("tests");
            is_product.then(|| (module.into(), fs::read_to_string(file.path()).unwrap()))
        })
        .collect()
}

#[test]
fn the_source_keeps_to_its_layers() {
    let modules = modules();
    assert!(modules.iter().any(|(module, _)| module == "contract/tool"), "the source was not found");
    let tools: Vec<String> = (modules.iter())
        .filter(|(_, source)| source.contains("Tool for "))
        .filter_map(|(module, _)| Some(module.strip_prefix("tools/")?.split('/').next()?.into()))
        .collect();
    let found: Vec<String> = (modules.iter())
        .flat_map(|(module, source)| {
            breaches(module, source, &tools).into_iter().map(move |what| format!("{module} {what}"))
        })
        .collect();
    assert!(found.is_empty(), "docs/architecture.md forbids this:\n{}", found.join("\n"));
}

#[test]
fn each_kind_of_breach_is_caught() {
    for (module, source, expected) in [
        ("host/net", "use crate::{contract::{A, B as C}, ui::text};", &["imports ui"][..]),
        ("models/ollama", "fn f() { super::super::config::load() }", &["imports config"]),
        ("agent/turn", "use crate::tools::Shell;", &["imports tools"]),
        ("tools/shell", "use super::{read_file::X, shared};", &["imports the tool read_file"]),
        ("tools", "use crate::tools::read_file;", &[]),
        ("workflows/suggest", "fn f() { eprintln!(); io::stdout(); child.stdout(pipe) }", &["prints", "prints"]),
        ("cli/tools", "fn f() { Approved(()) }", &["constructs Approved"]),
        ("agent/dispatch", "fn f() { Approved(()) }", &[]),
        ("host/net", "// crate::ui\nconst A: &str = \"println!()\"; #[cfg(test)] mod t { use crate::ui; }", &[]),
        ("helpers", "", &["is in no known layer"]),
    ] {
        assert_eq!(breaches(module, source, &["shell".into(), "read_file".into()]), expected, "{module}: {source}");
    }
}
