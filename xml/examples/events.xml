<?xml version="1.0" encoding="UTF-8"?>
<!--
  Events of one's own, on the signals that one of Intel's sets routes. A set bit in the mask
  leaves that signal out of the comparison.
-->
<metrics>
  <!--
    Haswell's MemoryReads tells the reading unit from signals 9:0: its events match 0x303 for
    the command streamer, 0x305 for vertex fetch and so on. All have bits 9:8 set, so comparing
    just those counts them together. B0 was GtiCmdStreamerMemoryReads, which this set so loses.
  -->
  <set symbol_name="UnitReads" name="Memory reads of all units" chipset="hsw"
       extends="MemoryReads">
    <event symbol_name="AnyUnitReads" name="Reads by Any Unit" counter="0" units="messages"
           description="Memory reads, whichever unit made them."
           comparison="eq" value="0x300" mask="0xFCFF"/>
    <counter symbol_name="VertexFetchShare" name="Vertex Fetch Share" data_type="float"
             units="percent" semantic_type="ratio" max_equation="100"
             description="The share of those reads that vertex fetch made."
             equation="$GtiVfMemoryReads 100 UMUL $AnyUnitReads FDIV"/>
  </set>

  <!--
    The boolean source is the events' own outputs in the previous cycle, B0 in bit 0. An event
    that fires when it has not just fired halves the clock. This needs no routing.
  -->
  <set symbol_name="HalfClock" name="Every other cycle" extends="Core"
       chipset="gen75 gen8 gen9 gen11 gen12 gen125">
    <event symbol_name="EveryOtherCycle" name="Every Other Cycle" counter="3" units="cycles"
           description="Half of the GPU's clocks."
           source="boolean" comparison="eq" value="0" mask="0xFFF7"/>
  </set>
</metrics>
