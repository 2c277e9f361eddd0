import { PassThrough } from "node:stream";
import channels from "../channel.cjs";

test("messages come whole and in order, however their bytes are cut", async () => {
  const socket = new PassThrough();
  const channel = new channels.Channel(socket);
  for (const byte of Buffer.from('"é"\n[2]\n"unfinished')) socket.write(Buffer.of(byte));
  socket.end();
  expect([await channel.receive(), await channel.receive(), await channel.receive()]).toEqual(["é", [2], undefined]);
});

test("half of a surrogate pair is replaced, and text that only looks like one is not", async () => {
  const channel = new channels.Channel(new PassThrough());
  await channel.send(["😀".slice(0, 1), "😀", "\\ud83d"]);
  expect(await channel.receive()).toEqual(["\ufffd", "😀", "\\ud83d"]);
});
