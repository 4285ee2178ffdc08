// A three-layer perceptron on one multiplier: a weight a clock, through a four-stage pipeline.
// All values are signed 16-bit fixed point. actor_sizes.vh gives the sizes and the binary points.
//
// While busy is low, write every input, then raise start for one clock (with the last write, if you like).
// Each output appears for one clock with out_valid. Inputs are overwritten, so write them all again each time.
module actor_core (
    input  wire               clk,
    input  wire               reset,
    input  wire               in_valid,
    input  wire        [6:0]  in_index,
    input  wire signed [15:0] in_value,
    input  wire               start,
    output reg                busy,
    output reg                out_valid,
    output reg         [6:0]  out_index,
    output reg  signed [15:0] out_value
);
`include "actor_sizes.vh"
    localparam signed [15:0] ONE = 16'sd1 <<< VALUE_FRACTION_BITS;
    localparam signed [39:0] HALF = 40'sd1 <<< (WEIGHT_FRACTION_BITS - 1);

    // For each neuron in turn: its weights, then its bias.
    reg signed [15:0] weights [0:WEIGHTS-1];
    initial $readmemh("actor_weights.hex", weights);

    // Two banks of 128. A layer reads one and writes the other.
    reg signed [15:0] values [0:255];

    reg [1:0] layer;
    reg [6:0] neuron, term;
    reg [$clog2(WEIGHTS)-1:0] address;
    reg fetching;
    wire last_layer = layer == 2'd2;
    wire [6:0] fan_in = layer == 2'd0 ? INPUTS : layer == 2'd1 ? FIRST_HIDDEN : SECOND_HIDDEN;
    wire [6:0] last_neuron = (layer == 2'd0 ? FIRST_HIDDEN : layer == 2'd1 ? SECOND_HIDDEN : OUTPUTS) - 1;
    wire at_bias = term == fan_in;

    // Stage 1 fetches, 2 multiplies, 3 adds, and 4 saturates and stores.
    reg signed [15:0] weight, value;
    reg signed [31:0] product;
    reg signed [39:0] sum;
    reg first_1, first_2, bias_1, bias_2, summed;
    reg [6:0] stored;
    wire signed [39:0] scaled = sum >>> WEIGHT_FRACTION_BITS;
    wire signed [15:0] saturated = scaled > 40'sd32767 ? 16'sh7fff : scaled < -40'sd32768 ? 16'sh8000 : scaled[15:0];
    wire signed [15:0] rectified = saturated[15] ? 16'sd0 : saturated;

    wire write = busy ? summed && !last_layer : in_valid;
    wire [7:0] write_index = busy ? {!layer[0], stored} : {1'b0, in_index};

    always @(posedge clk) begin
        weight <= weights[address];
        value <= values[{layer[0], term}];
        product <= weight * (bias_1 ? ONE : value);
        sum <= (first_2 ? HALF : sum) + product;
        if (write) values[write_index] <= busy ? rectified : in_value;
        out_index <= stored;
        out_value <= saturated;
    end

    always @(posedge clk) begin
        first_1 <= term == 7'd0;
        first_2 <= first_1;
        bias_1 <= fetching && at_bias;
        bias_2 <= bias_1;
        summed <= bias_2;
        out_valid <= summed && last_layer;

        if (fetching) begin
            if (address != WEIGHTS - 1) address <= address + 1'b1;
            term <= at_bias ? 7'd0 : term + 1'b1;
            if (at_bias) neuron <= neuron + 1'b1;
            if (at_bias && neuron == last_neuron) fetching <= 1'b0;
        end
        // The next layer starts only when the last value of this one is stored.
        if (summed && stored == last_neuron) begin
            {neuron, stored} <= 14'd0;
            layer <= layer + 1'b1;
            {fetching, busy} <= {2{!last_layer}};
        end else if (summed) begin
            stored <= stored + 1'b1;
        end
        if (reset || !busy) begin
            {layer, neuron, term, stored} <= 23'd0;
            address <= 0;
            {fetching, busy} <= {2{start && !reset}};
        end
        if (reset) {bias_1, bias_2, summed, out_valid} <= 4'd0;
    end
endmodule
