"""Reads the page's timeline as a person would: by pointing, and by the colours of its pixels."""

LABEL_WIDTH, AXIS_HEIGHT, LANE_HEIGHT = 190, 20, 24

# For each column of pixels, how many have each of the colours.
COUNT_COLORS = """
const [selector, names, top, height] = arguments;
const canvas = document.querySelector(selector), rows = height || canvas.height;
const {data} = canvas.getContext("2d").getImageData(0, top, canvas.width, rows);
const style = getComputedStyle(document.documentElement);
return names.map((name) => {
  const wanted = style.getPropertyValue(`--${name}`).match(/\\w\\w/g)
    .map((hex) => parseInt(hex, 16));
  const counts = new Array(canvas.width).fill(0);
  for (let at = 0; at < data.length; at += 4) {
    const isIt = data[at + 3] > 100 && wanted.every((part, k) => Math.abs(data[at + k] - part) < 9);
    counts[at / 4 % canvas.width] += isIt / rows;
  }
  return counts;
});
"""


class Timeline:
    """Times are nanoseconds since the recording began. Lanes are taken to have one row each."""

    def __init__(self, browser, page, **address):
        self.browser = browser.open(page, view="timeline", **address)
        self.box = browser.box(".timeline")
        (self.start, self.end), = browser.of(".timeline", "[+e.dataset.from, +e.dataset.to]")
        self.pixel_ns = (self.end - self.start) / (self.box["width"] - LABEL_WIDTH)

    def column(self, time):
        return round((time - self.start) / self.pixel_ns)

    def place(self, time, lane):
        y = self.box["y"] + AXIS_HEIGHT + LANE_HEIGHT * lane + 13 if lane is not None \
            else self.browser.box(".track canvas")["y"] + 20
        return self.box["x"] + LABEL_WIDTH + self.column(time), y

    def describe(self, time, lane=None):
        """Without a lane, of the first track."""
        self.browser.point(*self.place(time, lane))
        return self.browser.text(".time .readout").strip()

    def click(self, time, lane):
        self.browser.click_at(*self.place(time, lane))

    def track(self):
        """For each column of the first track, the shares that are a value and that are stripes."""
        return self.browser.script(COUNT_COLORS, ".track canvas", ["gpu", "stripe"], 0, 0)

    def lane(self, lane, color):
        (shares,) = self.browser.script(COUNT_COLORS, ".timeline", [color],
                                        AXIS_HEIGHT + LANE_HEIGHT * lane + 4, 18)
        return shares[LABEL_WIDTH:]
