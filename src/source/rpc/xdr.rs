//! Between XDR and the domain's types.

use sha2::{Digest, Sha256};
use stellar_xdr::{self as xdr, Limits, ReadXdr, ScVal, WriteXdr};

use crate::domain::{Account, Address, Asset, Memo, Network};

/// Far above the network's own limits, and far below what would exhaust memory or the stack.
const LIMITS: Limits = Limits { depth: 200, len: 2 << 20 };

pub fn decode<T: ReadXdr>(base64: &str) -> Option<T> {
    T::from_xdr_base64(base64, LIMITS).ok()
}

pub fn encode(value: &impl WriteXdr) -> String {
    value.to_xdr_base64(Limits::none()).unwrap_or_default()
}

pub fn symbol(name: &str) -> ScVal {
    ScVal::Symbol(xdr::ScSymbol(name.try_into().unwrap_or_default()))
}

pub fn string(bytes: impl AsRef<[u8]>) -> ScVal {
    ScVal::String(xdr::ScString(bytes.as_ref().try_into().unwrap_or_default()))
}

pub fn address_value(address: &str) -> ScVal {
    address.parse().map_or(ScVal::Void, ScVal::Address)
}

pub fn address_in(value: &ScVal) -> Option<Address> {
    if let ScVal::Address(address) = value { Some(Address::unchecked(address.to_string())) } else { None }
}

pub fn name_in(value: &ScVal) -> Option<&str> {
    if let ScVal::Symbol(name) = value { std::str::from_utf8(name.as_slice()).ok() } else { None }
}

/// A field of a contract's struct, which is a map with symbols for keys.
pub fn field<'a>(value: &'a ScVal, name: &str) -> Option<&'a ScVal> {
    let ScVal::Map(Some(map)) = value else { return None };
    map.iter().find(|entry| name_in(&entry.key) == Some(name)).map(|entry| &entry.val)
}

pub fn account_id(account: &Account) -> xdr::AccountId {
    xdr::AccountId(xdr::PublicKey::PublicKeyTypeEd25519(xdr::Uint256(account.key())))
}

pub fn muxed_account(address: &Address) -> xdr::MuxedAccount {
    address.as_str().parse().unwrap_or_default()
}

pub fn memo_to_xdr(memo: &Memo) -> xdr::Memo {
    match memo {
        Memo::Text(text) => xdr::Memo::Text(text.as_bytes().try_into().unwrap_or_default()),
        Memo::Id(id) => xdr::Memo::Id(*id),
        Memo::Hash(hash) => xdr::Memo::Hash(xdr::Hash(*hash)),
        Memo::Return(hash) => xdr::Memo::Return(xdr::Hash(*hash)),
    }
}

pub fn memo_from_xdr(memo: &xdr::Memo) -> Option<Memo> {
    match memo {
        xdr::Memo::None => None,
        xdr::Memo::Text(bytes) => Some(Memo::from_bytes(bytes.as_slice())),
        xdr::Memo::Id(id) => Some(Memo::Id(*id)),
        xdr::Memo::Hash(hash) => Some(Memo::Hash(hash.0)),
        xdr::Memo::Return(hash) => Some(Memo::Return(hash.0)),
    }
}

pub fn asset_to_xdr(asset: &Asset) -> xdr::Asset {
    let Asset::Issued { code, issuer } = asset else { return xdr::Asset::Native };
    match (code.parse(), account_id(issuer)) {
        (Ok(xdr::AssetCode::CreditAlphanum4(asset_code)), issuer) => {
            xdr::Asset::CreditAlphanum4(xdr::AlphaNum4 { asset_code, issuer })
        }
        (Ok(xdr::AssetCode::CreditAlphanum12(asset_code)), issuer) => {
            xdr::Asset::CreditAlphanum12(xdr::AlphaNum12 { asset_code, issuer })
        }
        (Err(_), issuer) => xdr::Asset::CreditAlphanum4(xdr::AlphaNum4 { asset_code: xdr::AssetCode4([0; 4]), issuer }),
    }
}

pub fn asset_from_xdr(asset: &xdr::Asset) -> Option<Asset> {
    let (code, issuer) = match asset {
        xdr::Asset::Native => return Some(Asset::Native),
        xdr::Asset::CreditAlphanum4(asset) => (asset.asset_code.to_string(), &asset.issuer),
        xdr::Asset::CreditAlphanum12(asset) => (asset.asset_code.to_string(), &asset.issuer),
    };
    Asset::issued(&code, Account::unchecked(issuer.to_string())).ok()
}

/// How an event's topic spells an asset.
pub fn asset_topic(asset: &Asset) -> ScVal {
    string(if *asset == Asset::Native { "native".into() } else { asset.to_string() })
}

pub fn network_id(network: &Network) -> xdr::Hash {
    xdr::Hash(Sha256::digest(network.passphrase()).into())
}

/// The one contract that speaks for `asset`. Any other can publish the same topics.
pub fn asset_contract(asset: &Asset, network: &Network) -> String {
    let contract_id_preimage = xdr::ContractIdPreimage::Asset(asset_to_xdr(asset));
    let preimage = xdr::HashIdPreimage::ContractId(xdr::HashIdPreimageContractId {
        network_id: network_id(network),
        contract_id_preimage,
    });
    xdr::ContractId(xdr::Hash(Sha256::digest(preimage.to_xdr(Limits::none()).unwrap_or_default()).into())).to_string()
}
