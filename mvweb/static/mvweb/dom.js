export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export const copyOf = (template) => document.querySelector(template).content.firstElementChild.cloneNode(true);

/** A form's token would be out of date after a new login, and the cookie's never is. */
export const csrfHeader = () => ({ "X-CSRFToken": /(?:^|; )csrftoken=(\w+)/.exec(document.cookie)?.[1] ?? "" });

export function formOf(fields) {
  const body = new FormData();
  for (const field of fields) body.append(...field);
  return body;
}
