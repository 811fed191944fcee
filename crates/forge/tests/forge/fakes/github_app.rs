//! Answers what GitHub takes only from an App that signs.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use jiff::Timestamp;
use ring::signature::{RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use serde_json::{Value, json};

use super::world::App;
use crate::support::server::{Reply, Request};

pub fn answer(app: &mut App, request: &Request, path: &[&str]) -> Reply {
    if is_signed(app, request) != Some(true) {
        return Reply::refusal(401, "A JSON web token could not be decoded");
    }
    match (path, app.installation) {
        (["app"], _) => Reply::json(200, &json!({"id": 42, "slug": "terrace"})),
        (["repos", "acme", "infra", "installation"], Some(id)) => Reply::json(200, &json!({"id": id})),
        (["app", "installations", asked, "access_tokens"], Some(id)) if *asked == id.to_string() => {
            if app.lacks_rights {
                return Reply::refusal(422, "The permissions requested are not granted to this installation.");
            }
            app.tokens.push(format!("ghs_{}", Timestamp::now().as_nanosecond()));
            Reply::json(201, &json!({"token": app.tokens.last(), "expires_at": Timestamp::now() + app.lifetime}))
        }
        _ => Reply::refusal(404, "Not Found"),
    }
}

fn is_signed(app: &App, request: &Request) -> Option<bool> {
    let (signed, signature) = request.header("authorization").strip_prefix("Bearer ")?.rsplit_once('.')?;
    let key = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, &app.public_key);
    key.verify(signed.as_bytes(), &URL_SAFE_NO_PAD.decode(signature).ok()?).ok()?;
    let read = |part| serde_json::from_slice::<Value>(&URL_SAFE_NO_PAD.decode(part).ok()?).ok();
    let (header, claims) = signed.split_once('.')?;
    let (header, claims, now) = (read(header)?, read(claims)?, Timestamp::now().as_second());
    let is_timely = claims["iat"].as_i64()? <= now && (now..=now + 600).contains(&claims["exp"].as_i64()?);
    Some(header["alg"] == "RS256" && (claims["iss"] == 42 || claims["iss"] == "Iv1.abc") && is_timely)
}
