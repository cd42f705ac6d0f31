//! Tests through the front door: the real binary, its database and its sockets, between a
//! simulated network and a merchant's endpoint. With `LUMENHOOK_TEST_POSTGRES` set to a server's
//! URL, each test makes its database there.

mod api;
mod balances;
mod checkout;
mod commands;
mod contracts;
mod crashes;
mod deliver;
mod deposits;
mod distrust;
mod endpoints;
mod fairness;
mod fixtures;
mod hosting;
mod key_holders;
mod layout;
mod links;
mod operating;
mod pages;
mod payouts;
mod people;
mod prices;
mod profiles;
mod properties;
mod providers;
mod query_plans;
mod queue;
mod rates;
mod recovery;
mod replicas;
mod rescue;
mod resolve;
mod search;
mod settings;
mod settle;
mod simulation;
mod sources;
mod stored_once;
mod support;
mod two_clocks;
mod unreadable;
mod upgrade;
mod upkeep;
mod watch;
