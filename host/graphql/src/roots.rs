//! async-graphql opens a stream for each field that is written at a subscription's root, and sees no fragment there.

use std::collections::HashMap;

use async_graphql::parser::types::{
    DocumentOperations, ExecutableDocument, Field, FragmentDefinition, InlineFragment,
    OperationType, Selection, SelectionSet,
};
use async_graphql::{Name, Positioned, ServerError};

type Fragments = HashMap<Name, Positioned<FragmentDefinition>>;

/// Writes each root field once, at the root. The document must be within the limits.
pub fn hoist(document: &mut ExecutableDocument) -> Result<(), ServerError> {
    let operations: Vec<_> = match &mut document.operations {
        DocumentOperations::Single(only) => vec![only],
        DocumentOperations::Multiple(all) => all.values_mut().collect(),
    };
    for operation in operations {
        if operation.node.ty != OperationType::Subscription {
            continue;
        }
        let (root, mut fields) = (&mut operation.node.selection_set, Vec::new());
        collect(&root.node, &document.fragments, &mut fields)?;
        let is_field = |item: &Positioned<Selection>| matches!(item.node, Selection::Field(_));
        if fields.len() == root.node.items.len() && root.node.items.iter().all(is_field) {
            continue;
        }
        // What was written stays where only validation looks.
        let written = Selection::InlineFragment(root.position_node(InlineFragment {
            type_condition: None,
            directives: Vec::new(),
            selection_set: root.clone(),
        }));
        let items = fields.into_iter().map(Selection::Field).chain([written]);
        root.node.items = items.map(|item| root.position_node(item)).collect();
    }
    Ok(())
}

fn collect(
    set: &SelectionSet,
    fragments: &Fragments,
    fields: &mut Vec<Positioned<Field>>,
) -> Result<(), ServerError> {
    for item in &set.items {
        if let Some(directive) = item.node.directives().first() {
            let why = "a subscription's root takes no directive: put it on a field below";
            return Err(ServerError::new(why, Some(directive.pos)));
        }
        match &item.node {
            Selection::Field(field) => {
                let key = &field.node.response_key().node;
                match (fields.iter_mut()).find(|known| known.node.response_key().node == *key) {
                    Some(known) => (known.node.selection_set.node.items)
                        .extend_from_slice(&field.node.selection_set.node.items),
                    None => fields.push(field.clone()),
                }
            }
            Selection::InlineFragment(inline) => {
                collect(&inline.node.selection_set.node, fragments, fields)?;
            }
            Selection::FragmentSpread(spread) => {
                if let Some(fragment) = fragments.get(&spread.node.fragment_name.node) {
                    collect(&fragment.node.selection_set.node, fragments, fields)?;
                }
            }
        }
    }
    Ok(())
}
