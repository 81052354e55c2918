// ECharts in an element, redrawn when its width or the colour scheme changes.
import { BarChart, HeatmapChart, LineChart } from "echarts/charts";
import { GridComponent, TooltipComponent, VisualMapContinuousComponent } from "echarts/components";
import { init, use } from "echarts/core";
import { SVGRenderer } from "echarts/renderers";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { ChartData } from "../types";
import { chartOption, heightOf, seriesColour } from "./options";

use([
  BarChart,
  HeatmapChart,
  LineChart,
  GridComponent,
  TooltipComponent,
  VisualMapContinuousComponent,
  SVGRenderer,
]);

interface PlotProps {
  chart: ChartData;
  stacked?: boolean;
  /** Makes the marks clickable. */
  onPick?: (series: number, x: number) => void;
}

export function Plot({ chart, stacked = false, onPick }: PlotProps) {
  const box = useRef<HTMLDivElement>(null);
  const pick = useRef(onPick);
  pick.current = onPick;
  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return;
    const plot = init(element, null, { renderer: "svg" });
    const draw = () => {
      plot.resize();
      const look = { width: element.clientWidth, stacked, clickable: Boolean(pick.current) };
      plot.setOption(chartOption(chart, look), true);
    };
    plot.on("click", (mark) => pick.current?.(mark.seriesIndex ?? 0, mark.dataIndex));
    const sizes = new ResizeObserver(draw);
    sizes.observe(element);
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    scheme.addEventListener("change", draw);
    return () => {
      sizes.disconnect();
      scheme.removeEventListener("change", draw);
      plot.dispose();
    };
  }, [chart, stacked]);
  return (
    <>
      {chart.type !== "heatmap" && chart.series.length > 1 && <Legend chart={chart} />}
      <div
        ref={box}
        class="plot"
        role="img"
        aria-label={chart.title}
        style={{ height: `${heightOf(chart)}px` }}
      />
    </>
  );
}

function Legend({ chart }: { chart: ChartData }) {
  return (
    <ul class="legend">
      {chart.series_name && <li>{chart.series_name}</li>}
      {chart.series.map(({ name }, i) => (
        <li key={name} class="keyed" style={{ "--tone": seriesColour(i) }}>
          {name}
        </li>
      ))}
    </ul>
  );
}
