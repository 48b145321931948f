//! Tokens of an identity provider, which each test runs.

use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ring::hmac;
use ring::rand::SystemRandom;
use ring::signature::{
    ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair, RSA_PKCS1_SHA256, RsaKeyPair,
    RsaPublicKeyComponents,
};

use super::*;
use crate::harness::*;

enum Key {
    Ec(EcdsaKeyPair),
    Rsa(RsaKeyPair),
}

fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

fn jwt(header: Value, claims: &Value, sign: impl FnOnce(&[u8]) -> Vec<u8>) -> String {
    let signed = [&header, claims]
        .map(|part| encode(part.to_string()))
        .join(".");
    format!("{signed}.{}", encode(sign(signed.as_bytes())))
}

impl Key {
    fn ec() -> Self {
        let (curve, random) = (&ECDSA_P256_SHA256_FIXED_SIGNING, &SystemRandom::new());
        let document = EcdsaKeyPair::generate_pkcs8(curve, random).unwrap();
        Self::Ec(EcdsaKeyPair::from_pkcs8(curve, document.as_ref(), random).unwrap())
    }

    /// ring makes no RSA keys.
    fn rsa() -> Self {
        let script = "openssl genrsa 2048 | openssl pkcs8 -topk8 -nocrypt -outform DER";
        let made = Command::new("sh").args(["-c", script]).output().unwrap();
        Self::Rsa(RsaKeyPair::from_pkcs8(&made.stdout).expect("openssl makes a key"))
    }

    fn jwk(&self) -> Value {
        match self {
            Self::Ec(pair) => {
                let (x, y) = pair.public_key().as_ref()[1..].split_at(32);
                json!({"kty": "EC", "crv": "P-256", "kid": encode(x), "x": encode(x), "y": encode(y)})
            }
            Self::Rsa(pair) => {
                let RsaPublicKeyComponents::<Vec<u8>> { n, e } = pair.public().into();
                json!({"kty": "RSA", "kid": "rsa", "use": "sig", "alg": "RS256", "n": encode(n), "e": encode(e)})
            }
        }
    }

    fn sign(&self, claims: &Value) -> String {
        let header = |algorithm| json!({"alg": algorithm, "kid": self.jwk()["kid"]});
        let random = &SystemRandom::new();
        match self {
            Self::Ec(pair) => jwt(header("ES256"), claims, |text| {
                pair.sign(random, text).unwrap().as_ref().into()
            }),
            Self::Rsa(pair) => jwt(header("RS256"), claims, |text| {
                let mut signature = vec![0; pair.public().modulus_len()];
                pair.sign(&RSA_PKCS1_SHA256, random, text, &mut signature)
                    .unwrap();
                signature
            }),
        }
    }
}

fn publish(issuer: &Peer, keys: &[&Key]) {
    let document = |body: Value| Reply {
        body: body.to_string(),
        ..200.into()
    };
    let unusable = json!({"kty": "oct", "kid": "shared", "k": encode("shared")});
    let keys = Vec::from_iter(keys.iter().map(|key| key.jwk()).chain([unusable]));
    let location = issuer.reply("/keys", document(json!({"keys": keys})));
    let metadata = json!({"issuer": issuer.url, "jwks_uri": location});
    issuer.reply("/.well-known/openid-configuration", document(metadata));
}

fn trusting(issuer: &Peer, flags: &[&str]) -> Server {
    serve(
        &[
            &["--oidc-issuer", &issuer.url, "--oidc-audience", "setpoint"],
            flags,
        ]
        .concat(),
    )
}

fn from_now(seconds: i64) -> i64 {
    jiff::Timestamp::now().as_second() + seconds
}

/// Good claims, but for these. A null removes one.
fn claims(issuer: &Peer, changes: Value) -> Value {
    let mut claims =
        json!({"iss": issuer.url, "aud": "setpoint", "sub": "ada", "exp": from_now(600)});
    let fields = claims.as_object_mut().unwrap();
    fields.extend(changes.as_object().unwrap().clone());
    fields.retain(|_, value| !value.is_null());
    claims
}

#[test]
fn an_issuers_user_holds_what_bindings_give_its_name_and_groups_until_the_token_expires() {
    let (issuer, keys) = (Peer::start(), [Key::ec(), Key::rsa()]);
    publish(&issuer, &[&keys[0], &keys[1]]);
    let Server { api, .. } = &trusting(&issuer, &[]);
    let ada = |key: usize, changes| api.with_token(&keys[key].sign(&claims(&issuer, changes)));
    for key in [0, 1] {
        let caller = ada(
            key,
            json!({"groups": ["dev"], "aud": ["other", "setpoint"]}),
        );
        let user = &caller.get("/api/v1").expect(200)["user"];
        assert_eq!(
            (&user["name"], &user["groups"]),
            (&json!("oidc:ada"), &json!(["oidc:dev"]))
        );
        caller.get(WIDGETS).refused(403, &["no role"]);
    }
    bind(api, "globalrolebindings", "viewer", "User", "oidc:ada").expect(201);
    bind(
        api,
        "namespaces/default/rolebindings",
        "developer",
        "Group",
        "oidc:dev",
    )
    .expect(201);
    ada(0, json!({}))
        .put(&at("a"), &json!({}))
        .refused(403, &["viewer"]);
    let since = api.head();
    resize(&ada(1, json!({"groups": "dev"})), "a", 1);
    assert_eq!(
        each(
            &api.get(&format!("events?since={since}")).expect(200),
            "/user"
        ),
        json!(["oidc:ada"])
    );
    assert_eq!(issuer.received("/keys").len(), 1);
    let mut stream = ada(0, json!({"exp": from_now(4)})).watch("secrets?watch=true");
    assert_eq!(stream.change().data["status"], 401);
}

#[test]
fn an_issuers_user_approves_by_its_group_but_never_its_own_or_its_tokens_request() {
    let (issuer, key) = (Peer::start(), Key::ec());
    publish(&issuer, &[&key]);
    let Server { api, .. } = &trusting(&issuer, &[]);
    let user = |name: &str, groups: &[&str]| {
        api.with_token(&key.sign(&claims(&issuer, json!({"sub": name, "groups": groups}))))
    };
    let [ada, bob] = ["ada", "bob"].map(|name| user(name, &["staff", "operators"]));
    bind(
        api,
        "namespaces/default/rolebindings",
        "admin",
        "Group",
        "oidc:staff",
    )
    .expect(201);
    let hold = |approval: Value| {
        let rule = json!({"expression": "false", "otherwise": "needsApproval"});
        let policy = json!({"pluginRef": {"name": "cel"}, "match": {"kinds": ["Widget"]}, "approval": approval, "settings": {"rules": [rule]}});
        assert!(api.put("policies/held/spec", &policy).status < 300);
    };
    let ask = |api: &Api, name: &str| api.put(&at(name), &json!({})).expect(202);
    let approve = |api: &Api, held: &Value| {
        let name = held["metadata"]["name"].as_str().unwrap();
        api.post(
            &format!("namespaces/default/approvals/{name}/approve"),
            &json!({}),
        )
    };
    let own = ["nobody approves their own"];

    hold(json!({"groups": ["oidc:operators"]}));
    let (bot, held) = (ada.tenant("default", "developer"), ask(&ada, "a"));
    approve(&user("eve", &["staff"]), &held).refused(403, &["group oidc:operators"]);
    approve(&user("ada", &["operators", "staff"]), &held).refused(403, &own);
    assert_eq!(
        approve(&bob, &held).expect(200)["status"]["decidedBy"],
        "oidc:bob"
    );
    api.get(&at("a")).expect(200);
    let held = ask(&bot, "b");
    approve(&ada, &held).refused(403, &own);
    approve(&bob, &held).expect(200);

    hold(json!({}));
    let held = ask(&ada, "c");
    approve(&bot, &held).refused(403, &own);
    approve(&bob.tenant("default", "developer"), &held).expect(200);
}

#[test]
fn a_token_is_refused_unless_its_claims_its_algorithm_and_its_signature_are_right() {
    let (issuer, key) = (Peer::start(), Key::ec());
    publish(&issuer, &[&key]);
    let Server { api, .. } = &trusting(&issuer, &[]);
    let refuse = |token: &str, why| api.with_token(token).get("/api/v1").refused(401, &[why]);
    for (changes, why) in [
        (json!({"iss": format!("{}/", issuer.url)}), "\"iss\""),
        (json!({"aud": ["other"]}), "\"aud\""),
        (json!({"aud": null}), "\"aud\""),
        (json!({"exp": null}), "\"exp\""),
        (json!({"exp": from_now(-1)}), "expired"),
        (json!({"nbf": from_now(500)}), "not valid before"),
        (json!({"sub": ""}), "\"sub\""),
        (json!({"groups": [1]}), "\"groups\""),
    ] {
        refuse(&key.sign(&claims(&issuer, changes)), why);
    }
    let good = claims(&issuer, json!({}));
    refuse(
        &jwt(json!({"alg": "none"}), &good, |_| Vec::new()),
        "algorithm",
    );
    let shared = hmac::Key::new(hmac::HMAC_SHA256, b"shared");
    let tag = |text: &[u8]| hmac::sign(&shared, text).as_ref().into();
    refuse(
        &jwt(json!({"alg": "HS256", "kid": "shared"}), &good, tag),
        "algorithm",
    );
    refuse(&Key::ec().sign(&good), "not signed");
    let token = key.sign(&good);
    let other = claims(&issuer, json!({"sub": "bob"}));
    refuse(
        &token.replace(&encode(good.to_string()), &encode(other.to_string())),
        "not signed",
    );
    refuse("a.b.c", "not a signed JWT");
    api.with_token(&token).get("/api/v1").expect(200);
}

#[test]
fn keys_are_fetched_again_for_an_unknown_one_but_not_for_every_request() {
    let (issuer, old, new) = (Peer::start(), Key::ec(), Key::ec());
    issuer.reply("/.well-known/openid-configuration", 503);
    let Server { api, .. } = &trusting(&issuer, &[]);
    let ask = |key: &Key| {
        api.with_token(&key.sign(&claims(&issuer, json!({}))))
            .get("/api/v1")
    };
    ask(&old).refused(401, &["could not be fetched"]);
    publish(&issuer, &[&old]);
    until("the issuer is tried again", || ask(&old).status == 200);
    publish(&issuer, &[&new]);
    until("the new key is known", || ask(&new).status == 200);
    ask(&old).refused(401, &["not signed"]);
    let fetches = issuer.received("/keys");
    let apart = |pair: &[Received]| pair[1].at.duration_since(pair[0].at).unwrap().as_secs();
    assert!(fetches.len() >= 2 && fetches.windows(2).all(|pair| apart(pair) >= 4));
}

#[test]
fn other_claims_can_name_the_user_and_its_groups() {
    let (issuer, key) = (Peer::start(), Key::ec());
    publish(&issuer, &[&key]);
    let flags = [
        "--oidc-username-claim",
        "email",
        "--oidc-groups-claim",
        "teams",
    ];
    let Server { api, home, .. } = &trusting(&issuer, &flags);
    let ask = |verified| {
        let changes =
            json!({"email": "ada@example.com", "email_verified": verified, "teams": ["a"]});
        api.with_token(&key.sign(&claims(&issuer, changes)))
            .get("/api/v1")
    };
    let user = &ask(true).expect(200)["user"];
    assert_eq!(
        [&user["name"], &user["groups"][0]],
        ["oidc:ada@example.com", "oidc:a"]
    );
    ask(false).refused(401, &["email_verified"]);
    assert_eq!(
        home.run(&["serve", "--oidc-issuer", &issuer.url]).code,
        Some(2)
    );
}
