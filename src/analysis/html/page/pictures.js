/* Thumbnails of what passes and draws left in their targets. */

/**
 * A pass's target after its last call, in the one frame of the scene that has pictures.
 * @param {Run} run @param {Frame} frame @param {string | null} pass
 */
function findPassPicture({ pictures }, { scene }, pass) {
  return pictures.filter((one) => !one.ofDraw && one.scene === scene && one.pass === pass).pop();
}

/** @param {Run} run @param {Frame} frame @param {Call} call */
function findDrawPicture({ pictures }, frame, call) {
  return pictures.find((one) => one.ofDraw && one.process === frame.process && one.frame === frame.number && one.call === call.number);
}

/** @param {Picture} picture */
function describePicture({ ofDraw, changed, width, height, depth, pass, frame }) {
  return ofDraw ? `It changed ${plural(changed, "pixel")} of ${width} × ${height}. The others are dim and blue.` :
    `After the pass “${pass}” in frame ${frame}, ${width} × ${height}${depth ? ", as depth" : ""}`;
}

/** @param {Picture | undefined} picture */
function showThumbnail(picture) {
  return picture && picture.png !== undefined &&
    make("img", { src: `data:image/png;base64,${picture.png}`, alt: describePicture(picture), title: describePicture(picture) });
}

/** @param {Picture | undefined} picture */
function showPicture(picture) {
  return picture && make("figure", {}, showThumbnail(picture),
    make("figcaption", { class: "small muted" }, picture.png === undefined ? `No picture: ${picture.reason}` : describePicture(picture)));
}

/**
 * Whoever passes the page on should know.
 * @param {Run} run
 */
function describePictures({ pictures }) {
  const count = pictures.filter(({ png }) => png !== undefined).length;
  return count ? `This page holds ${plural(count, "picture")} of what the program drew. --no-pictures leaves them out.` : "";
}
