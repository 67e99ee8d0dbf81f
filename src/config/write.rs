//! Changes the config file, keeping its comments, its layout and any link that leads to it.

use std::path::Path;

use toml_edit::{DocumentMut, Item, Table, TableLike};

use super::layer::{self, Layer};
use crate::contract::{Context, Error, Result};
use crate::host::private;

/// Sets a dotted key to what the user typed for it.
pub fn set(file: &Path, key: &str, text: &str) -> Result<()> {
    let value = layer::typed(key, text).map_err(|mistake| mistake.about(key))?;
    let mut value: toml_edit::Value = value.to_string().parse().context(key)?;
    change(file, key, |table, name| {
        match table.get_mut(name) {
            Some(Item::Value(old)) => {
                *value.decor_mut() = old.decor().clone();
                *old = value;
            }
            _ => drop(table.insert(name, Item::Value(value))),
        }
        Ok(())
    })
}

/// Removes a dotted key, which may be a typo that `set` would refuse.
pub fn unset(file: &Path, key: &str) -> Result<()> {
    change(file, key, |table, name| {
        table.remove(name).map(drop).ok_or_else(|| Error::new(format!("{} does not set {key:?}", file.display())))
    })
}

fn change(file: &Path, key: &str, edit: impl FnOnce(&mut dyn TableLike, &str) -> Result<()>) -> Result<()> {
    let _turn = private::lock_beside(file)?;
    let old = private::read(file)?;
    let mut document = match old.parse::<DocumentMut>() {
        Ok(document) => document,
        Err(error) => return Layer::from_text(file, &old).and(Err(Error::new(error))),
    };
    let mut sections: Vec<&str> = key.split('.').collect();
    let name = sections.pop().unwrap_or_default();
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for section in sections {
        let mut empty = Table::new();
        empty.set_implicit(true);
        let item = table.entry(section).or_insert(Item::Table(empty));
        table = item.as_table_like_mut().ok_or_else(|| {
            Error::new(format!("{section:?} in {} is not a section", file.display())).hint("run \"ods config edit\"")
        })?;
    }
    edit(table, name)?;
    save(file, &document.to_string())
}

/// Replaces the whole file, unless `text` has a mistake.
fn save(file: &Path, text: &str) -> Result<()> {
    Layer::from_text(file, text)?;
    private::replace(&private::link_target(file), text.as_bytes())
}
