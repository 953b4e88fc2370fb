// Command generate writes the messages of the personal data example to a file. Its output is deterministic.
//
// Addresses and phone numbers are from the ranges that are reserved for documentation, and all other values are random.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"math/big"
	"math/rand/v2"
	"os"
	"strings"
)

const messageCount = 600

var templates = strings.Split(`My name is $PERSON and I cannot open my statement.
Please send the receipt to $EMAIL.
Card $CARD was declined in $CITY on Friday.
Transfer the deposit to $IBAN before the end of the month.
We blocked a login from $IP near $CITY.
Call me on $PHONE after lunch.
Dr. $SURNAME asked for a copy of the contract.
I spoke with $PERSON about the refund.
$PERSON said that the parcel never arrived.
Can you add $PERSON to the account?
The form was signed by $PERSON in $CITY.
$GIVEN lives in $CITY now, so the address is wrong.
$GIVEN had a question about the fee.
$SURNAME wrote to us twice.
The invoice is correct, says $SURNAME.
Mrs. $SURNAME is the account holder.
Invite $GIVEN, $GIVEN and $GIVEN.
Hello $GIVEN, your order has shipped.
Regards, $PERSON, phone $PHONE
The $PRODUCT stopped working after the update.
Is the $PRODUCT available in $CITY?
Order $NUMBER is still marked as pending.
Our office in $CITY is closed on Monday.
Forward this to $PERSON at $EMAIL, please.
Nothing has changed since my last message.`, "\n")

var (
	givenNames = strings.Fields("Amara Björn Carmen Dmitri Elif Farid Grace Hana Imran Jorge Keiko Liam Marta Noor Oskar Priya Rosa Stefan Tariq Wen Yusuf Zoë")
	surnames   = strings.Fields("Abara Bianchi Costa Dubois Eriksen Fischer García Haddad Ito Jansen Kowalski Lindqvist Mensah Novák Okafor Petrov Quinn Rao Silva Tanaka Varga Walsh")
	cities     = strings.Fields("Lisbon Nairobi Osaka Toronto Kraków Lima Perth Oslo Denver Pune")
	products   = []string{"Desk Lamp", "Travel Router", "Studio Monitor", "Smart Scale", "Photo Printer"}
)

type generator struct{ *rand.Rand }

func (g generator) sampleElement(values ...string) string { return values[g.IntN(len(values))] }

// generateCardNumber returns 16 digits with a valid Luhn check digit.
func (g generator) generateCardNumber() string {
	digits := fmt.Sprintf("4%014d", g.Int64N(1e14))
	sum := 0
	for i, digit := range digits {
		sum += [2][10]int{{0, 2, 4, 6, 8, 1, 3, 5, 7, 9}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}}[i%2][digit-'0']
	}
	digits += fmt.Sprint((10 - sum%10) % 10)
	return strings.Join([]string{digits[:4], digits[4:8], digits[8:12], digits[12:]}, g.sampleElement("", " ", "-"))
}

// generateIBAN returns a German IBAN with an unassigned bank code.
func (g generator) generateIBAN() string {
	const countryCodeDigits = "131400" // DE00
	account := fmt.Sprintf("00000000%010d", g.Int64N(1e10))
	number, _ := new(big.Int).SetString(account+countryCodeDigits, 10)
	return fmt.Sprintf("DE%02d%s", 98-number.Mod(number, big.NewInt(97)).Int64(), account)
}

func (g generator) generateValue(placeholder string) string {
	givenName, surname := g.sampleElement(givenNames...), g.sampleElement(surnames...)
	return map[string]string{
		"GIVEN": givenName, "SURNAME": surname, "PERSON": givenName + " " + surname,
		"CITY": g.sampleElement(cities...), "PRODUCT": g.sampleElement(products...), "NUMBER": fmt.Sprint(10000 + g.IntN(90000)),
		"EMAIL": strings.ToLower(givenName+"."+surname) + "@example." + g.sampleElement("com", "org", "net"),
		"CARD":  g.generateCardNumber(), "IBAN": g.generateIBAN(),
		"IP":    fmt.Sprint(g.sampleElement("192.0.2.", "198.51.100.", "2001:db8::"), g.IntN(255)),
		"PHONE": fmt.Sprintf("%s%02d", g.sampleElement("(202) 555-01", "+1 415 555 01", "07700 9001"), g.IntN(100)),
	}[placeholder]
}

func generateMessages() []byte {
	g := generator{rand.New(rand.NewPCG(1, 2))}
	var lines []byte
	for i := range messageCount {
		text := os.Expand(g.sampleElement(templates...)+" "+g.sampleElement(templates...), g.generateValue)
		line, _ := json.Marshal(map[string]string{"id": fmt.Sprint("M-", i+1), "text": text}) // strings always marshal
		lines = append(append(lines, line...), '\n')
	}
	return lines
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: generate OUTPUT_PATH")
	}
	if err := os.WriteFile(os.Args[1], generateMessages(), 0o644); err != nil {
		log.Fatal(err)
	}
}
