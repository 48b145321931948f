//! Children are created after what they depend on, and deleted before it.

use std::collections::HashSet;
use std::sync::Arc;

use setpoint_store::Entry;

use super::lineage::{Child, child_name, dependencies};
use crate::error::abridge;
use crate::reconcile::Failure;

/// Each child after those that it depends on.
pub(super) fn needed_first(mut rest: Vec<Child>) -> Result<Vec<Child>, Failure> {
    let mut unplaced = HashSet::new();
    if let Some(twice) = rest
        .iter()
        .find(|child| !unplaced.insert(child.name.clone()))
    {
        return Err(Failure::stalled(
            "BadPluginOutput",
            format!("two children are named {:?}", twice.name),
        ));
    }
    let mut ordered = Vec::with_capacity(rest.len());
    while !rest.is_empty() {
        let placed = ordered.len();
        ordered.extend(rest.extract_if(.., |child| {
            !child.depends_on.iter().any(|name| unplaced.contains(name))
                && unplaced.remove(&child.name)
        }));
        if ordered.len() == placed {
            let names = abridge(rest.into_iter().map(|child| child.name), ", ");
            return Err(Failure::stalled(
                "DependencyCycle",
                format!("these children depend on each other in a circle: {names}"),
            ));
        }
    }
    Ok(ordered)
}

/// Those of the objects that no sibling among them depends on. Edited annotations can make a
/// circle, which must not keep them for ever: then it is all of them.
pub(in crate::reconcile) fn unneeded_first(doomed: &[Arc<Entry>]) -> Vec<&Arc<Entry>> {
    let siblings = doomed.iter().filter(|entry| entry.owner.is_some());
    let needed: HashSet<_> = siblings
        .flat_map(|entry| dependencies(entry).map(|name| (&entry.owner, name)))
        .collect();
    let free: Vec<_> = doomed
        .iter()
        .filter(|entry| !needed.contains(&(&entry.owner, child_name(entry))))
        .collect();
    if free.is_empty() {
        doomed.iter().collect()
    } else {
        free
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order(children: &[(&str, &[&str])]) -> Result<String, Failure> {
        let child = |(name, needs): &(&str, &[&str])| Child {
            name: name.to_string(),
            document: serde_json::Value::Null,
            ready: None,
            depends_on: needs.iter().map(ToString::to_string).collect(),
        };
        Ok(needed_first(children.iter().map(child).collect())?
            .into_iter()
            .map(|child| child.name)
            .collect())
    }

    #[test]
    fn a_child_comes_after_its_dependencies_and_a_circle_is_named() {
        assert_eq!(
            order(&[("c", &["a", "b"]), ("b", &["a", "absent"]), ("a", &[])]).unwrap(),
            "abc"
        );
        let failure = order(&[("a", &[]), ("b", &["c"]), ("c", &["b"])]).unwrap_err();
        assert!(failure.message.ends_with("b, c"), "{failure:?}");
    }
}
