//! TLS settings for outgoing connections.

use std::{
    fmt::Display,
    sync::{Arc, LazyLock},
};

use rustls::{
    ClientConfig, ConfigBuilder, DigitallySignedStruct, Error, RootCertStore, SignatureScheme, WantsVerifier,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{self, CryptoProvider},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
};
use rustls_platform_verifier::Verifier;

/// `ring` builds in a tenth of the time of rustls's default backend.
#[allow(deprecated, reason = "rustls marks it because it has no post-quantum key exchange")]
static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| Arc::new(crypto::ring::default_provider()));

/// Loaded at the first handshake: a service that only speaks plain HTTP on loopback, such as
/// `demo`, also runs on a machine that has no certificates.
static SYSTEM: LazyLock<Result<Verifier, Error>> = LazyLock::new(|| Verifier::new(PROVIDER.clone()));

fn builder() -> ConfigBuilder<ClientConfig, WantsVerifier> {
    let builder = ClientConfig::builder_with_provider(PROVIDER.clone());
    builder.with_safe_default_protocol_versions().expect("the provider supports the default versions of TLS")
}

/// Trusts the machine's certificate authorities; `SSL_CERT_FILE` names others.
pub fn trusting_system() -> ClientConfig {
    builder().dangerous().with_custom_certificate_verifier(Arc::new(Trust::System)).with_no_client_auth()
}

/// Trusts only the certificates in a PEM file.
pub fn trusting_file(path: &str) -> Result<ClientConfig, String> {
    let unreadable = |error: &dyn Display| format!("cannot read the certificates in {path}: {error}");
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_file_iter(path).map_err(|error| unreadable(&error))? {
        let certificate = certificate.map_err(|error| unreadable(&error))?;
        roots.add(certificate).map_err(|error| unreadable(&error))?;
    }
    Ok(builder().with_root_certificates(roots).with_no_client_auth())
}

/// Encrypts without asking who the server is: PostgreSQL's `sslmode=prefer` and `require`.
pub fn encrypting_only() -> ClientConfig {
    builder().dangerous().with_custom_certificate_verifier(Arc::new(Trust::Anyone)).with_no_client_auth()
}

#[derive(Debug)]
enum Trust {
    System,
    Anyone,
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self {
            Self::System => {
                let verifier = SYSTEM.as_ref().map_err(Error::clone)?;
                verifier.verify_server_cert(certificate, intermediates, name, ocsp, now)
            }
            Self::Anyone => Ok(ServerCertVerified::assertion()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signed, &PROVIDER.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signed, &PROVIDER.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        PROVIDER.signature_verification_algorithms.supported_schemes()
    }
}
