import { csrfHeader, formOf } from "./dom.js";
import { shrink } from "./shrink.js";

/** A small copy that this browser can show. The server converts a format that it cannot, such as HEIC. */
export async function showable(file, longestSide) {
  const small = await shrink(file, longestSide);
  if (small !== file || (await createImageBitmap(file).catch(() => null))) return small;
  const request = { method: "POST", body: formOf([["photos", file]]), headers: csrfHeader() };
  const reply = await fetch("/search/convert/", request).catch(() => null);
  return reply?.ok && !reply.redirected ? new File([await reply.blob()], file.name) : file;
}
