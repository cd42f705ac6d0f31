//! What a key may do, and who did a thing.

use std::str::FromStr;

use crate::domain::{KeyId, Refusal, url_without_secrets};

const MAX_NOTE_CHARS: usize = 1000;

named_enum! {
    Role, "role" {
        Full = "full",
        /// Changes nothing, and reads no secret.
        Read = "read",
        /// Makes and reads payments, addresses and links.
        Create = "create",
        /// Does what a shop's plugin does, under `/api/v1` only.
        Plugin = "plugin",
    }
}

/// What a route asks of a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    /// To read payments, addresses and links.
    ReadSales,
    /// To make them.
    Sell,
    /// To read all else that is no secret.
    Read,
    /// To change all else, and to read secrets.
    Manage,
    /// To call the routes of a shop's plugin.
    RunShop,
}

impl Role {
    pub(crate) fn sees_secrets(self) -> bool {
        self.objection_to(Permission::Manage).is_none()
    }

    /// What its keys are shown of a webhook's URL.
    pub(crate) fn view_of_url(self, url: String) -> String {
        if self.sees_secrets() { url } else { url_without_secrets(&url) }
    }

    /// Why this role may not, if it may not.
    pub fn objection_to(self, permission: Permission) -> Option<&'static str> {
        match (self, permission) {
            (Self::Full, _) | (Self::Plugin, Permission::RunShop) => None,
            (Self::Plugin, _) => Some("this key is for a shop's plugin, and works nowhere else"),
            (_, Permission::RunShop) => {
                Some("a shop's plugin needs a key with the role plugin; make one in the console")
            }
            (_, Permission::ReadSales) => None,
            (Self::Read, Permission::Read) | (Self::Create, Permission::Sell) => None,
            (Self::Read, _) => Some("this key can only read, and cannot read secrets"),
            (Self::Create, _) => Some("this key can only make and read payments, addresses and links"),
        }
    }
}

/// Why a person acted, in their own words.
#[derive(Clone, Debug, utoipa::ToSchema)]
pub struct Note(String);

deserialize_from_text!(Note);

impl FromStr for Note {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let text = text.trim();
        if text.chars().count() > MAX_NOTE_CHARS || text.contains('\0') {
            let why = format!("a note has at most {MAX_NOTE_CHARS} characters, and no NUL");
            return Err(Refusal::invalid("invalid_field", why));
        }
        Ok(Self(text.to_owned()))
    }
}

impl Note {
    /// `None` if it is blank.
    pub fn into_text(self) -> Option<String> {
        Some(self.0).filter(|text| !text.is_empty())
    }
}

/// Who an action is recorded under. The name is copied, so that it outlasts the key.
#[derive(Clone, Debug)]
pub struct Actor {
    pub key_id: KeyId,
    pub key_name: Option<String>,
    pub note: Option<String>,
}

impl Actor {
    pub fn admin() -> Self {
        Self { key_id: KeyId::unchecked("admin"), key_name: None, note: None }
    }
}

#[cfg(test)]
mod tests {
    use super::{Permission::*, *};

    #[test]
    fn each_role_has_its_permissions() {
        let cases: [(Role, &[Permission]); 4] = [
            (Role::Full, &[ReadSales, Sell, Read, Manage, RunShop]),
            (Role::Read, &[ReadSales, Read]),
            (Role::Create, &[ReadSales, Sell]),
            (Role::Plugin, &[RunShop]),
        ];
        for (role, allowed) in cases {
            for permission in [ReadSales, Sell, Read, Manage, RunShop] {
                let is_allowed = role.objection_to(permission).is_none();
                assert_eq!(is_allowed, allowed.contains(&permission), "{role} {permission:?}");
            }
        }
    }
}
