//! TLS settings for outgoing connections.

use std::{
    fmt::Display,
    sync::{Arc, LazyLock},
};

use rustls::{
    CertificateError, ClientConfig, ConfigBuilder, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        WantsClientCert, WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::{self, CryptoProvider},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
};
use rustls_platform_verifier::Verifier;

/// `ring` builds in a tenth of the time of rustls's default backend.
#[allow(deprecated, reason = "rustls marks it because it has no post-quantum key exchange")]
static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| Arc::new(crypto::ring::default_provider()));

/// Loaded at the first handshake: a service that only speaks plain HTTP on loopback, such as
/// `demo`, also runs on a machine that has no certificates.
static SYSTEM: LazyLock<Result<Verifier, Error>> = LazyLock::new(|| Verifier::new(PROVIDER.clone()));

/// Trusts the machine's certificate authorities; `SSL_CERT_FILE` names others.
pub fn trusting_system() -> ClientConfig {
    Trust::System.builder().with_no_client_auth()
}

fn unreadable(path: &str, error: impl Display) -> String {
    format!("cannot read {path}: {error}")
}

fn certificates_in(path: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let certificates = CertificateDer::pem_file_iter(path).and_then(Iterator::collect);
    certificates.map_err(|error| format!("cannot read the certificates in {path}: {error}"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostName {
    Checked,
    Ignored,
}

#[derive(Debug)]
pub enum Trust {
    System,
    File {
        certificates: Vec<CertificateDer<'static>>,
        verifier: Arc<WebPkiServerVerifier>,
        host_name: HostName,
    },
    /// Encrypts without asking who the server is: PostgreSQL's `sslmode=prefer` and `require`.
    Anyone,
}

impl Trust {
    pub fn in_file(path: &str, host_name: HostName) -> Result<Self, String> {
        let certificates = certificates_in(path)?;
        let mut roots = RootCertStore::empty();
        for certificate in &certificates {
            roots.add(certificate.clone()).map_err(|error| unreadable(path, error))?;
        }
        let builder = WebPkiServerVerifier::builder_with_provider(Arc::new(roots), PROVIDER.clone());
        let verifier = builder.build().map_err(|error| unreadable(path, error))?;
        Ok(Self::File { certificates, verifier, host_name })
    }

    pub fn builder(self) -> ConfigBuilder<ClientConfig, WantsClientCert> {
        let builder = ClientConfig::builder_with_provider(PROVIDER.clone()).with_safe_default_protocol_versions();
        let builder = builder.expect("the provider supports the default versions of TLS");
        builder.dangerous().with_custom_certificate_verifier(Arc::new(self))
    }

    /// Shows the server the certificate in one PEM file, whose key is in the other.
    pub fn with_identity(self, certificate: &str, key: &str) -> Result<ClientConfig, String> {
        let chain = certificates_in(certificate)?;
        let private_key = PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable(key, error))?;
        let signer = PROVIDER.key_provider.load_private_key(private_key).map_err(|error| unreadable(key, error))?;
        // Not `with_client_auth_cert`, which refuses a certificate of version 1.
        let identity = SingleCertAndKey::from(CertifiedKey::new(chain, signer));
        Ok(self.builder().with_client_cert_resolver(Arc::new(identity)))
    }
}

/// OpenSSL's plainest commands make certificates of version 1, which rustls reads only as authorities. Whether this
/// one is trusted has been decided by now, and it remains to prove that the server has its key.
fn verify_by_key_alone(
    message: &[u8],
    certificate: &CertificateDer<'_>,
    signed: &DigitallySignedStruct,
) -> Option<HandshakeSignatureValid> {
    let mut as_authority = RootCertStore::empty();
    as_authority.add(certificate.clone()).ok()?;
    let contents = &as_authority.roots.first()?.subject_public_key_info;
    // An authority's key comes without the DER sequence around it.
    let header = match u16::try_from(contents.len()).ok()?.to_be_bytes() {
        [0, length @ ..0x80] => vec![0x30, length],
        [0, length] => vec![0x30, 0x81, length],
        [high, low] => vec![0x30, 0x82, high, low],
    };
    let key = [&header, contents.as_ref()].concat().into();
    crypto::verify_tls13_signature_with_raw_key(message, &key, signed, &PROVIDER.signature_verification_algorithms).ok()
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
            Self::File { verifier, host_name: HostName::Checked, .. } => {
                verifier.verify_server_cert(certificate, intermediates, name, ocsp, now)
            }
            // A self-signed certificate that is its own authority.
            Self::File { certificates, .. } if certificates.contains(certificate) => {
                Ok(ServerCertVerified::assertion())
            }
            // The name is checked last, once the chain has held.
            Self::File { verifier, .. } => {
                match verifier.verify_server_cert(certificate, intermediates, name, ocsp, now) {
                    Err(Error::InvalidCertificate(
                        CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
                    )) => Ok(ServerCertVerified::assertion()),
                    verdict => verdict,
                }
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
            .or_else(|error| verify_by_key_alone(message, certificate, signed).ok_or(error))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signed, &PROVIDER.signature_verification_algorithms)
            .or_else(|error| verify_by_key_alone(message, certificate, signed).ok_or(error))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        PROVIDER.signature_verification_algorithms.supported_schemes()
    }
}
