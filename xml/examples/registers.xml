<?xml version="1.0" encoding="UTF-8"?>
<!-- HalfClock of events.xml again, written as the registers that its event stands for. -->
<metrics>
  <set symbol_name="RawHalfClock" name="Every other cycle, by registers" extends="Core"
       chipset="gen8 gen9 gen11">
    <counter symbol_name="EveryOtherCycle" name="Every Other Cycle" data_type="uint64"
             units="cycles" description="Half of the GPU's clocks." equation="B 3 READ"/>
    <register_config type="OA">
      <!-- The start trigger of B0 to B3: no threshold, and B3 counts its comparison. -->
      <register address="0x2710" value="0x00000000"/>
      <register address="0x2714" value="0x80800000"/>
      <!-- B3: source, value and comparison, then the mask. -->
      <register address="0x2788" value="0x00100002"/>
      <register address="0x278C" value="0x0000FFF7"/>
    </register_config>
  </set>
</metrics>
