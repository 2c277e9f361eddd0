import { byteOffsets } from "../instrument.mjs";

test.each(["\n", "\r\n", "\r", "\u2028"])("a place after wide letters and the line end %j is a byte offset", (end) => {
  const text = `é${end}😀 x`;
  expect(byteOffsets(text)({ line: 2, column: 3 })).toBe(Buffer.from(text).indexOf("x"));
});
