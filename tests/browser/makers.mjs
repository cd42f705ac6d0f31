// The makers' own clients, for a page. Each connects, and then signs.

import albedo from "@albedo-link/intent";
import { xBullModule } from "@creit.tech/stellar-wallets-kit/modules/xbull";
import lobstr from "@lobstrco/signer-extension-api";
import freighter from "@stellar/freighter-api";

globalThis.makers = {
  async Freighter(xdr, networkPassphrase) {
    if (!(await freighter.isConnected()).isConnected) throw new Error("not installed");
    const { address } = await freighter.requestAccess();
    if ((await freighter.getNetwork()).networkPassphrase !== networkPassphrase) throw new Error("another network");
    const { signedTxXdr, error } = await freighter.signTransaction(xdr, { networkPassphrase, address });
    if (error) throw error;
    return signedTxXdr;
  },
  async LOBSTR(xdr) {
    if (!(await lobstr.isConnected())) throw new Error("not installed");
    await lobstr.getPublicKey();
    return lobstr.signTransaction(xdr);
  },
  async xBull(xdr, networkPassphrase) {
    const module = new xBullModule();
    const { address } = await module.getAddress();
    const { signedTxXdr } = await module.signTransaction(xdr, { networkPassphrase, address });
    return signedTxXdr;
  },
  async Albedo(xdr, network) {
    const { pubkey } = await albedo.publicKey({});
    const { signed_envelope_xdr } = await albedo.tx({ xdr, network, pubkey });
    return signed_envelope_xdr;
  },
};
