pub fn routes() -> axum::Router<std::sync::Arc<crate::api::App>> {
    axum::Router::new()
}
pub mod sandbox;
