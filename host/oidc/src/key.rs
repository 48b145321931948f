//! An issuer's public key, read from a JWK.

use ring::signature::{self, RsaPublicKeyComponents, UnparsedPublicKey, VerificationAlgorithm};
use serde::Deserialize;
use serde_json::Value;

use crate::token::{Token, decode};

/// Only public-key algorithms: `none` and the HMACs prove nothing about who made a token.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Algorithm {
    Rs256,
    Rs384,
    Rs512,
    Ps256,
    Ps384,
    Ps512,
    Es256,
    Es384,
}

pub(crate) struct Key {
    id: Option<String>,
    /// The one algorithm that the issuer published it for, if it did.
    only: Option<Algorithm>,
    material: Material,
}

enum Material {
    Rsa(RsaPublicKeyComponents<Vec<u8>>),
    P256(Vec<u8>),
    P384(Vec<u8>),
}

impl Key {
    /// None for a key that cannot verify tokens here. A set may hold such keys beside usable ones.
    pub fn read(jwk: &Value) -> Option<Self> {
        if jwk.get("use").is_some_and(|purpose| purpose != "sig") {
            return None;
        }
        let bytes = |name: &str| decode(jwk[name].as_str()?);
        // Some issuers write a sign byte first, which ring refuses.
        let number = |name| Some(bytes(name)?.into_iter().skip_while(|b| *b == 0).collect());
        let point = || Some([vec![4], bytes("x")?, bytes("y")?].concat());
        let material = match (jwk["kty"].as_str()?, jwk["crv"].as_str()) {
            ("RSA", _) => Material::Rsa(RsaPublicKeyComponents {
                n: number("n")?,
                e: number("e")?,
            }),
            ("EC", Some("P-256")) => Material::P256(point()?),
            ("EC", Some("P-384")) => Material::P384(point()?),
            _ => return None,
        };
        Some(Self {
            id: jwk["kid"].as_str().map(String::from),
            only: jwk
                .get("alg")
                .map(Algorithm::deserialize)
                .transpose()
                .ok()?,
            material,
        })
    }

    pub fn signed(&self, token: &Token<'_>) -> bool {
        if (token.key_id.is_some() && token.key_id != self.id)
            || self.only.is_some_and(|only| only != token.algorithm)
        {
            return false;
        }
        let rsa = |key: &RsaPublicKeyComponents<Vec<u8>>, scheme| {
            key.verify(scheme, token.signed, &token.signature).is_ok()
        };
        let ecdsa = |point: &[u8], scheme: &'static dyn VerificationAlgorithm| {
            let key = UnparsedPublicKey::new(scheme, point);
            key.verify(token.signed, &token.signature).is_ok()
        };
        use {Algorithm::*, Material::*};
        match (&self.material, token.algorithm) {
            (Rsa(key), Rs256) => rsa(key, &signature::RSA_PKCS1_2048_8192_SHA256),
            (Rsa(key), Rs384) => rsa(key, &signature::RSA_PKCS1_2048_8192_SHA384),
            (Rsa(key), Rs512) => rsa(key, &signature::RSA_PKCS1_2048_8192_SHA512),
            (Rsa(key), Ps256) => rsa(key, &signature::RSA_PSS_2048_8192_SHA256),
            (Rsa(key), Ps384) => rsa(key, &signature::RSA_PSS_2048_8192_SHA384),
            (Rsa(key), Ps512) => rsa(key, &signature::RSA_PSS_2048_8192_SHA512),
            (P256(point), Es256) => ecdsa(point, &signature::ECDSA_P256_SHA256_FIXED),
            (P384(point), Es384) => ecdsa(point, &signature::ECDSA_P384_SHA384_FIXED),
            _ => false,
        }
    }
}
