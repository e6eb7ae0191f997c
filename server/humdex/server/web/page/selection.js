// Which songs are searched and listed: those that the menus choose, among those that the page's address names.

import { byId, fromTemplate } from "./dom.js";

const address = new URLSearchParams(location.search);
const menus = byId("selection");

/** The `where` and `folders` of a request. */
export function selection() {
  const chosen = { where: address.getAll("where"), folders: address.getAll("folders") };
  for (const menu of menus.querySelectorAll("select")) if (menu.value) chosen[menu.name].push(menu.value);
  return chosen;
}

function menu(title, field, values, prefix = "") {
  const label = fromTemplate("menu-template");
  label.querySelector("bdi").textContent = title;
  label.querySelector("select").name = field;
  label.querySelector("select").append(...values.map((value) => new Option(value, prefix + value)));
  return label;
}

/** Offers the folders and columns of a GetInfoResponse, apart from those that the address has settled. */
export function offerMenus({ folders = [], columns = [] }) {
  const settled = address.getAll("where").map((condition) => condition.split("=")[0].trim().toLowerCase());
  menus.replaceChildren(
    ...(folders.length > 1 && !address.has("folders") ? [menu("folder", "folders", folders)] : []),
    ...columns
      .filter(({ name, values = [] }) => values.length && !settled.includes(name))
      .map(({ name, values }) => menu(name, "where", values, `${name}=`)),
  );
  menus.hidden = !menus.children.length;
}
