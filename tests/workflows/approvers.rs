//! Nobody approves their own, whatever tokens they mint.

use super::*;

#[test]
fn a_person_approves_the_agent_it_minted_and_an_agent_never_approves_by_minting() {
    let server = serve();
    let admin = &server.api;
    let hold = |expression: &str, approval: Value| {
        let spec = holding(json!({"kinds": ["Widget"]}), expression, approval);
        set(admin, "policies/held", &spec);
    };
    let ask = |api: &Api| {
        let size = fastrand::u32(..);
        let body = json!({"metadata": {"generateName": "w-"}, "spec": {"size": size}});
        api.post(WIDGETS, &body).expect(202)
    };
    let person = mint(admin, "person", "admin");
    let agent = mint(&person, "agent", "admin");
    let colleague = mint(&person, "colleague", "admin");
    let [child, sibling] = ["child", "sibling"].map(|name| mint(&agent, name, "admin"));
    let grandchild = mint(&child, "grandchild", "admin");
    let own = ["nobody approves their own"];

    // Only the person is not held.
    hold("user.name == 'token:default/person'", json!({}));
    let (of_agent, of_child) = (ask(&agent), ask(&sibling));
    agent.delete("namespaces/default/tokens/child").expect(200);
    for minted in [&agent, &sibling, &grandchild] {
        approve(minted, &of_agent).refused(403, &own);
        approve(minted, &of_child).refused(403, &own);
    }
    approve(&mint(admin, "viewer", "viewer"), &of_agent).expect(403);
    approve(&person, &of_agent).expect(200);
    approve(&colleague, &of_child).expect(200);

    // Everyone is held, so the person could be using the agent's token to approve its own.
    hold("false", json!({}));
    let of_agent = ask(&agent);
    approve(&person, &of_agent).refused(403, &own);
    approve(admin, &of_agent).expect(200);
    approve(&person, &ask(admin)).refused(403, &own);

    // Those who are named may, but not a token that takes such a name later, or the requester's minter.
    let named = json!({"users": ["token:default/person", "token:default/colleague", "token:default/vacant"]});
    hold("false", named);
    let of_child = ask(&sibling);
    approve(&mint(admin, "stranger", "admin"), &of_child).refused(403, &["it takes one of"]);
    approve(&mint(&agent, "vacant", "admin"), &of_child).refused(403, &own);
    approve(&person, &of_child).refused(403, &own);
    approve(&colleague, &of_child).expect(200);
    approve(&person, &ask(&person)).refused(403, &own);

    // A policy can follow an agent into the tokens that it mints.
    hold("!('token:default/agent' in user.mintedBy)", json!({}));
    ask(&grandchild);
    colleague
        .post(WIDGETS, &widget("free", json!({})))
        .expect(201);
}
