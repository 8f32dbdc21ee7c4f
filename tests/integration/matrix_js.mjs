// A person on matrix-js-sdk, Element's library, in its strictest mode: keys are given to and taken
// from only devices that their owner has signed. Says each text, and prints each answer as JSON.
import { createRequire } from "node:module";

const [installed, baseUrl, password, user, bot, ...texts] = process.argv.slice(2);
const load = (name) => import(createRequire(`${installed}/`).resolve(name));
const sdk = await load("matrix-js-sdk");
const { OnlySignedDevicesIsolationMode } = await load("matrix-js-sdk/lib/crypto-api/index.js");

async function until(find) {
  for (;;) {
    const found = await find();
    if (found) return found;
    await new Promise((wake) => setTimeout(wake, 20));
  }
}

const identifier = { type: "m.id.user", user };
const me = await sdk.createClient({ baseUrl }).loginRequest({ type: "m.login.password", identifier, password });
const client = sdk.createClient({ baseUrl, userId: user, deviceId: me.device_id, accessToken: me.access_token });
await client.initRustCrypto({ useIndexedDB: false });
await client.startClient();
const crypto = client.getCrypto();
await crypto.bootstrapCrossSigning({ authUploadDeviceSigningKeys: (send) => send(null) });
crypto.setDeviceIsolationMode(new OnlySignedDevicesIsolationMode());

const encrypted = { type: "m.room.encryption", content: { algorithm: "m.megolm.v1.aes-sha2" } };
const { room_id } = await client.createRoom({ is_direct: true, invite: [bot], initial_state: [encrypted] });
const room = await until(() => client.getRoom(room_id));
await until(() => room.getMember(bot)?.membership === "join" && crypto.userHasCrossSigningKeys(bot));

for (const text of texts) {
  await client.sendTextMessage(room_id, text);
  const answers = (event) => event.getSender() === bot && event.getContent().body?.includes(text);
  const answer = await until(() => room.getLiveTimeline().getEvents().find(answers));
  const { shieldColour } = await crypto.getEncryptionInfoForEvent(answer);
  console.log("ANSWER", JSON.stringify([answer.getContent().body, answer.getWireType(), shieldColour]));
  await crypto.forceDiscardSession(room_id);
}
process.exit(0);
