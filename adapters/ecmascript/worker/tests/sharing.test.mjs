import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { tmpdir } from "node:os";
import sharing from "../sharing.cjs";

const root = fs.realpathSync(fs.mkdtempSync(`${tmpdir()}/sharing-`));
const at = (name) => `${root}/${name}`;
let changes = [];

beforeAll(() => {
  fs.mkdirSync(at("own"));
  fs.writeFileSync(at("old"), "");
  fs.symlinkSync("old", at("link"));
  const onAct = (...words) => changes.push(words.join(" ").replaceAll(`${root}/`, "").trim());
  sharing.watch([at("own")], { onAct, onRead() {} });
  return () => fs.rmSync(root, { recursive: true });
});

beforeEach(() => void (changes = []));

test("each change is announced once, with its absolute path", async () => {
  fs.appendFileSync(at("link"), "more");
  await fs.promises.copyFile(at("old"), at("new"));
  fs.renameSync(at("new"), at("own/new"));
  fs.renameSync(at("own/new"), at("back"));
  expect(changes).toEqual(["write link", "write new", "remove new", "replace back"]);
});

test("what can change nothing of the user's is not announced", () => {
  fs.readFileSync(at("old"));
  fs.writeFileSync(at("own/private"), "");
  expect(() => fs.mkdirSync(at("old"))).toThrow("EEXIST");
  expect(changes).toEqual([]);
});

test("a port that the system has just offered is not shared", async () => {
  const open = async (port) => {
    const server = net.createServer().listen(port, "127.0.0.1");
    await once(server, "listening");
    const { port: got } = server.address();
    await once(server.close(), "close");
    return got;
  };
  await open(await open(0));
  expect(changes).toEqual([]);
  await open(18_734).catch(() => {});
  expect(changes).toEqual(["listen 18734"]);
});

test("a connection is shared unless it goes to a port that the system has chosen", async () => {
  const server = net.createServer((socket) => socket.end()).listen(0);
  const { port } = server.address();
  await once(net.connect(port).resume(), "close");
  expect(changes).toEqual([]);
  const other = net.createServer((socket) => socket.end()).listen(at("socket"));
  changes = [];
  await once(net.connect(at("socket")).resume(), "close");
  expect(changes).toEqual(["connect socket"]);
  for (const one of [server, other]) one.close();
});
