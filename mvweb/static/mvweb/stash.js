// Keeps values, files among them, in this browser, so that they outlast a reload or a closed tab.

const opening = new Promise((done, fail) => {
  const request = indexedDB.open("mvweb", 1);
  request.onupgradeneeded = () => request.result.createObjectStore("values");
  request.onsuccess = () => done(request.result);
  request.onerror = () => fail(request.error);
});

/** It settles once the browser has written the change. */
async function withValues(mode, ask) {
  const transaction = (await opening).transaction("values", mode);
  const request = ask(transaction.objectStore("values"));
  return new Promise((done, fail) => {
    transaction.oncomplete = () => done(request.result);
    transaction.onabort = () => fail(transaction.error);
  });
}

export const stash = (key, value) => withValues("readwrite", (values) => values.put(value, key));
export const unstash = (key) => withValues("readwrite", (values) => values.delete(key));
export const stashed = (key) => withValues("readonly", (values) => values.get(key));
export const allStashed = (prefix) => withValues("readonly", (values) => values.getAll(IDBKeyRange.bound(prefix, `${prefix}\uffff`)));
